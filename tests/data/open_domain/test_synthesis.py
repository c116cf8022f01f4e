import os
import re
import subprocess
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasame_dgl import Example
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.open_domain.composition import Fact
from grasame_dgl.data.open_domain.domains import BOOLEAN_TYPE, Relation
from grasame_dgl.data.open_domain.labels import LabelSwapper, restyle_labels
from grasame_dgl.data.open_domain.substitution import (
    is_mentioned,
    replace_mentions,
    substitute_values,
)
from grasame_dgl.data.open_domain.synthesis import Synthesizer, read_written_examples
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES
from grasame_dgl.fact_checking.exact import run_exact_checks

WRITTEN = read_written_examples("train")
SAMPLING_PROGRAM = """
from random import Random
from grasame_dgl.data.open_domain.synthesis import Synthesizer, read_written_examples
from grasame_dgl.fact_checking.negatives import NegativeSampler

written, rng = read_written_examples("train"), Random(5)
synthesizer, sampler = Synthesizer(rng), NegativeSampler(written, rng)
for example in written[::10]:
    print(ascii((synthesizer.compose_example(), synthesizer.augment_example(example))))
    print(ascii(sampler.sample_labeled_text()))
"""


@pytest.fixture(scope="module")
def synthesizer():
    return Synthesizer(Random())


def list_values(example):
    return [value for triple in example.triples for value in triple[::2]]


def list_omitted_values(example):
    return [
        value
        for value in list_values(example)
        if value.lower() not in BOOLEAN_VALUES and not is_mentioned(value, example.references[0])
    ]


def test_samples_do_not_depend_on_the_hash_seed():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", SAMPLING_PROGRAM], env=os.environ | {"PYTHONHASHSEED": seed}
        ).splitlines()
        for seed in ("1", "2")
    )
    assert len(set(first)) > 700
    assert first == second


def test_reseeding_reproduces_samples(synthesizer):
    def sample_examples(seed):
        synthesizer.rng.seed(seed)
        return [synthesizer.augment_example(synthesizer.compose_example()) for _ in range(50)]

    assert sample_examples(1) == sample_examples(1) != sample_examples(2)


@given(seed=st.integers(0, 2**32))
def test_composed_text_contains_every_value_and_no_slot(synthesizer, seed):
    synthesizer.rng.seed(seed)
    example = synthesizer.compose_example()
    assert 1 <= len(set(example.triples)) == len(example.triples) <= 8
    assert list_omitted_values(example) == []
    assert not re.search(r"\{[ht]\}", example.references[0])


@given(example=st.sampled_from(WRITTEN), seed=st.integers(0, 2**32))
def test_substitution_renames_values_one_to_one_in_graph_and_text(synthesizer, example, seed):
    synthesizer.rng.seed(seed)
    result = substitute_values(example, synthesizer.sampler, synthesizer.rng)
    pairs = set(zip(list_values(example), list_values(result), strict=True))
    assert len(pairs) == len(set(list_values(example))) == len(set(list_values(result)))
    assert [triple[1] for triple in result.triples] == [triple[1] for triple in example.triples]
    assert list_omitted_values(result) == []


def test_augmented_examples_differ_from_their_sources_and_pass_the_exact_checks(synthesizer):
    synthesizer.rng.seed(0)
    sources = [*WRITTEN[::10], *(synthesizer.compose_example() for _ in range(300))]
    examples = list(map(synthesizer.augment_example, sources))
    assert len(set(examples) - set(sources)) > 0.8 * len(sources)
    pass_count = sum(run_exact_checks(e.triples, e.references[0]).is_passed for e in examples)
    assert pass_count > 0.97 * len(examples)


def test_composition_keeps_direction_and_polarity(synthesizer):
    owns = Relation("owns", "firm", "firm", ["owns {t}"])
    listed = Relation("listed", "firm", BOOLEAN_TYPE, ["is listed"], ["is not listed"])
    facts = [Fact("Acme", owns, "Bolt"), Fact("Bolt", listed, "false")]
    compose_text = synthesizer.text_composer.compose_text
    assert compose_text(facts) == "Acme owns Bolt, which is not listed."
    assert compose_text([facts[0], Fact("Acme", owns, "Cog")]) == "Acme owns Bolt and Cog."


def test_noun_variant_with_of_exchanges_head_and_tail_types():
    relation = Relation("capital", "country", "city", ["has the capital {t}"], noun="capital")
    variants = {variant.label: variant for variant in relation.iterate_variants()}
    assert variants["has capital"].head_type == "country"
    assert variants["capital of"].head_type == "city"
    assert variants["capital of"].phrases == ["is the capital of {t}"]


@pytest.mark.parametrize(
    ("text", "replacements", "expected"),
    [
        ("Ann met Bo.", {"Ann": "Bo", "Bo": "Ann"}, "Bo met Ann."),
        ("York is not New York.", {"York": "Hull", "New York": "Rome"}, "Hull is not Rome."),
        ("It has 5, not 5.5 or 15.", {"5": "7"}, "It has 7, not 5.5 or 15."),
        ("Pear is a pear.", {"pear": "apple"}, "Apple is an apple."),
        ("It is on 3 May 2020.", {"2020-05-03": "1999-12-31"}, "It is on 31 December 1999."),
    ],
)
def test_mentions_are_replaced_as_whole_values(text, replacements, expected):
    assert replace_mentions(text, replacements) == expected


def test_label_swap_changes_graph_and_text_together():
    examples = [
        Example((("Acme", verb, "Bolt"),), (f"Acme {verb} Bolt.",)) for verb in ("owns", "funds")
    ]
    swapper = LabelSwapper(examples)
    assert {swapper.swap_labels(examples[0], Random(seed)) for seed in range(30)} == set(examples)


def test_every_label_style_normalizes_to_the_same_words():
    example = Example((("a", "reports to", "b"),))
    labels = {restyle_labels(example, Random(seed)).triples[0][1] for seed in range(40)}
    assert labels == {"reports to", "reportsTo", "REPORTS_TO", "reports_to"}
    assert {normalize_relation(label).lower() for label in labels} == {"reports to"}
