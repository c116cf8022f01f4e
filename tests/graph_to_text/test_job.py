import pytest
from safetensors.torch import load_file
from support import (
    GRAPHS,
    PLAIN_DECODING,
    TINY_SETTINGS,
    build_set_options,
    read_losses,
    run_cli_process,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from grasame_dgl import GraphToText, GrasameError, open_corpus, train
from grasame_dgl.graph_to_text.run import GraphToTextRun

# The per-step losses of release 0.3.0, for each way of assigning parameters to optimizers.
PINNED_LOSSES = [
    ({}, [6.646768, 6.871964, 6.749441, 6.717314, 6.651423, 6.675450, 6.778233, 6.657489]),
    (
        {"lora_optimiser": "adamw"},
        [6.646768, 6.868936, 6.745098, 6.709598, 6.643745, 6.661455, 6.760839, 6.640941],
    ),
    (
        {"tuning": "frozen", "gnn": "gat"},
        [6.685625, 6.913692, 6.803685, 6.781682, 6.736149, 6.773270, 6.880174, 6.753601],
    ),
    (
        {"tuning": "full", "gnn": "rgcn"},
        [6.671186, 6.845247, 6.702634, 6.643915, 6.488681, 6.456237, 6.555318, 6.446956],
    ),
    (
        {"gnn": "none"},
        [6.531907, 6.755058, 6.634882, 6.608373, 6.540535, 6.560462, 6.667793, 6.547910],
    ),
]


@pytest.mark.parametrize(("overrides", "expected_losses"), PINNED_LOSSES)
def test_train_command_reproduces_pinned_losses(run_cli, overrides, expected_losses):
    options = build_set_options(epochs=2, max_train_graphs=16, **overrides)
    run_cli("train", "--out", "run", *options)
    assert read_losses("run") == pytest.approx(expected_losses, rel=1e-5)


def test_manifest_counts_trained_pairs_and_graphs(tiny_run):
    run, examples = GraphToTextRun.open(tiny_run), open_corpus("demo").read("train")
    reference_count = sum(len(example.references) for example in examples)
    skipped_count = sum(run.manifest.left_out.values())
    assert run.manifest.finished
    assert run.manifest.progress.pairs == 3 * (reference_count - skipped_count)
    assert run.read_trained_graphs() == {example.compute_fingerprint() for example in examples}


def test_weights_file_contains_only_trainable_tensors(tiny_run):
    tensors = load_file(tiny_run / "model.safetensors")
    parameter_count = GraphToTextRun.open(tiny_run).manifest.trainable_parameters
    assert sum(tensor.numel() for tensor in tensors.values()) == parameter_count
    assert {key.split(".")[0] for key in tensors} == {"guides", "markers", "reconstruction", "t5"}
    assert all("lora_" in key for key in tensors if key.startswith("t5."))


def test_train_writes_metrics_dev_outputs_and_model_card(tiny_run):
    run, losses = GraphToTextRun.open(tiny_run), read_losses(tiny_run)
    assert losses[-1] < 0.9 * losses[0]
    events = EventAccumulator(str(tiny_run / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(losses)
    first_output = run.read_records("outputs/dev.jsonl")[0]
    assert first_output["input"].startswith("translate graph to English: <Graph> <H>")
    assert f"{run.manifest.progress.best_score:.2f}" in (tiny_run / "README.md").read_text()


def test_new_process_generates_the_validated_texts(tiny_run, tmp_path):
    records = GraphToTextRun.open(tiny_run).read_records("outputs/dev.jsonl")
    result = run_cli_process(
        "generate", tiny_run / "outputs/dev.jsonl", "--run", tiny_run, *PLAIN_DECODING, cwd=tmp_path
    )
    assert result.stdout.splitlines() == [record["text"] for record in records]


@pytest.mark.parametrize("preset", ["frozen", "lora", "full", "paper"])
def test_loaded_preset_run_generates_the_validated_texts(tmp_path, preset):
    train(out=tmp_path, config=preset, settings=TINY_SETTINGS | {"max_train_graphs": 8})
    records = GraphToTextRun.open(tmp_path).read_records("outputs/dev.jsonl")
    assert GraphToText.load(tmp_path, verify=False).generate(records) == [
        record["text"] for record in records
    ]


def test_train_counts_and_reports_skipped_data(tmp_path, caplog):
    records = [{"triples": triples, "references": ["A text.", "word " * 200]} for triples in GRAPHS]
    oversized = {"triples": [("a", "r", f"t{n}") for n in range(90)], "references": ["Large."]}
    data = {"train": [*records, oversized, {"triples": GRAPHS[0]}], "dev": records[:1]}
    manifest = GraphToTextRun.open(train(data, tmp_path, settings=TINY_SETTINGS)).manifest
    assert (manifest.graphs, manifest.max_triples) == (5, 3)
    assert manifest.left_out == {
        "graphs over max_source_tokens=512": 1,
        "graphs without references": 1,
        "references over max_target_tokens=64 or unwritable": 5,
    }
    assert "1 graphs over max_source_tokens=512" in caplog.text


def test_init_inherits_weights_and_training_history(tiny_run, tmp_path):
    references = ["The city is in the country."]
    data = [{"triples": triples, "references": references} for triples in GRAPHS]
    settings = TINY_SETTINGS | {"init": str(tiny_run)}
    del settings["model"], settings["lora_rank"]
    init_run = GraphToTextRun.open(tiny_run)
    run = GraphToTextRun.open(train(data, tmp_path / "initialized", settings=settings))
    baseline = train(data, tmp_path / "baseline", settings=TINY_SETTINGS)
    assert read_losses(run.name)[0] < 0.9 * read_losses(baseline)[0]
    assert run.read_trained_graphs() > init_run.read_trained_graphs()
    assert run.manifest.datasets[0] == "demo"
    assert run.manifest.max_triples == init_run.manifest.max_triples


def test_init_rejects_conflicting_architecture_setting(tiny_run, tmp_path):
    with pytest.raises(GrasameError, match=r"gnn=sage \(not gat\)"):
        train(out=tmp_path, settings={"init": str(tiny_run), "gnn": "gat"})
