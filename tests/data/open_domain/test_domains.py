"""Invariants of the corpus files."""

from random import Random

from grasame_dgl import open_corpus
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.open_domain.domains import BOOLEAN_TYPE, load_domains
from grasame_dgl.data.open_domain.substitution import is_mentioned
from grasame_dgl.data.open_domain.values import ValueSampler
from grasame_dgl.data.surface_forms import BOOLEAN_VALUES
from grasame_dgl.fact_checking.exact import run_exact_checks

DOMAINS = load_domains()
EXAMPLES = [example for domain in DOMAINS for example in domain.examples]


def test_corpus_has_thousands_of_graphs_and_1500_relations():
    labels = {normalize_relation(t[1]).lower() for example in EXAMPLES for t in example.triples}
    assert len(EXAMPLES) >= 3000
    assert len(labels) >= 1500
    assert len({relation.label for domain in DOMAINS for relation in domain.relations}) >= 1500
    assert {len(example.triples) for example in EXAMPLES} == set(range(1, 9))


def test_every_text_contains_its_values():
    omissions = [
        (value, text)
        for example in EXAMPLES
        for text in example.references
        for triple in example.triples
        for value in triple[::2]
        if value.lower() not in BOOLEAN_VALUES and not (value in text or is_mentioned(value, text))
    ]
    assert omissions == []


def test_exact_checks_accept_99_percent_of_the_texts():
    results = [run_exact_checks(e.triples, e.references[0]) for e in EXAMPLES[::3]]
    assert sum(result.is_passed for result in results) >= 0.99 * len(results)


def test_every_relation_has_known_types_and_phrases_with_a_tail():
    sampler = ValueSampler(DOMAINS, Random(0))
    for domain in DOMAINS:
        for relation in domain.relations:
            is_boolean = relation.tail_type == BOOLEAN_TYPE
            for type_name in {relation.head_type, relation.tail_type} - {BOOLEAN_TYPE}:
                assert sampler.sample_value(type_name, domain)
            assert relation.phrases and (relation.negated_phrases or not is_boolean), relation
            for phrase in (*relation.phrases, *relation.negated_phrases):
                assert ("{t}" in phrase) != is_boolean, relation


def test_splits_partition_the_corpus():
    train, dev = map(open_corpus("open-domain").read, ("train", "dev"))
    assert len(train) + len(dev) == len(EXAMPLES)
    assert set(train).isdisjoint(dev)
