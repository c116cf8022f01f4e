import logging
from types import SimpleNamespace

import pytest
from support import MADRID, TINY_SETTINGS

from grasame_dgl import Example, train
from grasame_dgl.data.open_domain.synthesis import read_written_examples
from grasame_dgl.graph_to_text import replay
from grasame_dgl.graph_to_text.job import resolve_settings
from grasame_dgl.graph_to_text.replay import GeneralScores, sample_replay_examples
from grasame_dgl.graph_to_text.run import GraphToTextRun, is_general_run
from grasame_dgl.graph_to_text.settings import GraphToTextSettings

PAIR = Example(tuple(MADRID), ("Madrid is in Spain.",))


@pytest.mark.parametrize(
    ("datasets", "expected"),
    [
        (["open-domain"], True),
        (["mixture of open-domain, rel2text", "mine"], True),
        (["mixture of rel2text, open-domain"], True),
        (["webnlg/release_v2.1", "my-open-domain-graphs"], False),
    ],
)
def test_run_is_general_if_its_history_has_the_corpus(datasets, expected):
    assert is_general_run(SimpleNamespace(manifest=SimpleNamespace(datasets=datasets))) == expected


@pytest.mark.parametrize(
    ("pair_count", "ratio", "expected_count"), [(10, 1, 500), (800, 0.25, 200), (10, 0, 0)]
)
def test_replay_count_is_proportional_to_at_least_500_pairs(pair_count, ratio, expected_count):
    settings = GraphToTextSettings(replay=ratio)
    assert len(sample_replay_examples([PAIR] * pair_count, settings)) == expected_count


def test_replay_depends_on_the_seed_and_excludes_the_dev_split():
    first, second, other = (
        sample_replay_examples([PAIR], GraphToTextSettings(seed=seed)) for seed in (1, 1, 2)
    )
    assert first == second != other
    assert {e.triples for e in first}.isdisjoint(e.triples for e in read_written_examples("dev"))


@pytest.mark.parametrize(
    ("scores", "expected"), [((48, 88), False), ((46, 99), True), ((60, 86), True)]
)
def test_loss_in_either_score_counts_above_the_tolerance(scores, expected):
    assert GeneralScores(*scores).is_worse_than(GeneralScores(50, 90)) == expected


def test_fine_tuning_a_general_run_replays_and_reports_scores(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(replay, "_GENERAL_GRAPH_COUNT", 2)
    caplog.set_level(logging.INFO, "grasame_dgl")
    settings = TINY_SETTINGS | {"max_train_graphs": 8, "max_dev_graphs": 1}
    general_run = train(
        "open-domain", tmp_path / "general", settings=settings | {"linearization": "identifiers"}
    )
    assert "replayed" not in caplog.text
    settings |= {"init": str(general_run), "replay": 0.02}
    run = GraphToTextRun.open(train("demo", tmp_path / "tuned", settings=settings))
    assert "including 10 replayed" in caplog.text
    assert run.manifest.graphs > 8
    assert run.settings.linearization == "identifiers"
    assert "before fine-tuning, BLEU" in run.get_file("README.md").read_text()


@pytest.mark.parametrize(
    ("overrides", "expected_rates"),
    [
        ({"init": "built-in"}, (5e-4, 1e-4)),
        ({"init": "built-in", "lora_lr": 3e-3}, (3e-3, 1e-4)),
        ({"init": "built-in-webnlg"}, (3e-3, 3e-4)),
    ],
)
def test_general_model_is_fine_tuned_at_lower_default_rates(overrides, expected_rates):
    settings = resolve_settings(None, overrides)
    assert (settings.lora_lr, settings.gnn_lr) == expected_rates
