from collections import Counter
from random import Random

import pytest

from grasame_dgl import Example
from grasame_dgl.data.open_domain.synthesis import read_written_examples
from grasame_dgl.fact_checking import negatives
from grasame_dgl.fact_checking.exact import run_exact_checks
from grasame_dgl.fact_checking.verdicts import MODEL_VERDICTS


def sample_texts(examples, count):
    sampler = negatives.NegativeSampler(examples, Random(0))
    return [sampler.sample_labeled_text() for _ in range(count)]


def is_faithful(sample):
    return not sample.has_addition and set(sample.verdicts) == {"stated"}


@pytest.fixture(scope="module")
def samples():
    return sample_texts(read_written_examples("train"), 2000)


def test_samples_are_balanced_and_have_every_verdict(samples):
    counts = Counter(verdict for sample in samples for verdict in sample.verdicts)
    assert counts.keys() == set(MODEL_VERDICTS)
    assert min(counts.values()) > 50
    assert 0.35 < sum(map(is_faithful, samples)) / len(samples) < 0.6


def test_each_distinct_triple_has_a_verdict_and_a_contradiction_is_an_addition(samples):
    for triples, _, verdicts, has_addition in samples:
        assert len(set(triples)) == len(triples) == len(verdicts) > 0
        assert has_addition or {"negated", "misstated"}.isdisjoint(verdicts)


def test_faithful_samples_pass_the_exact_checks(samples):
    results = [run_exact_checks(s.triples, s.text) for s in samples[:1000] if is_faithful(s)]
    assert sum(result.is_passed for result in results) > 0.97 * len(results)


@pytest.mark.parametrize(
    ("label", "reverse_verdict"), [("owns", "reversed"), ("borders", "stated")]
)
def test_verdicts_follow_direction_and_polarity(monkeypatch, label, reverse_verdict):
    monkeypatch.setattr(negatives, "_COMPOSED_PROBABILITY", 0)
    example = Example((("Acme", label, "Bolt"),), (f"Acme {label} Bolt.",))
    outcomes = {
        (sample.triples[0], sample.text, sample.verdicts[0])
        for sample in sample_texts([example], 300)
        if len(sample.triples) == 1
    }
    expected = {
        (("Acme", label, "Bolt"), f"Acme {label} Bolt.", "stated"),
        (("Acme", label, "Bolt"), f"Bolt {label} Acme.", reverse_verdict),
        (("Acme", f"does not {label[:-1]}", "Bolt"), f"Acme {label} Bolt.", "negated"),
    }
    assert outcomes - {(("Bolt", "owns", "Acme"), "Acme owns Bolt.", "reversed")} == expected
