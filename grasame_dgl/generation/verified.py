"""Verified generation: every sentence passes the fact checker, or is correct by construction."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grasame_dgl.data.example import Triple
from grasame_dgl.data.normalization import normalize_relation
from grasame_dgl.data.surface_forms import map_surface_forms, restore_identifiers, spell_triples
from grasame_dgl.fact_checking.exact import ExactResult, run_exact_checks
from grasame_dgl.fact_checking.relation_phrases import build_template_sentence
from grasame_dgl.fact_checking.text_index import extract_words
from grasame_dgl.fact_checking.verdicts import TripleVerdict
from grasame_dgl.fact_checking.verifier import Verifier
from grasame_dgl.generation.description import (
    Description,
    Method,
    TripleOutcome,
    join_descriptions,
)
from grasame_dgl.generation.generator import Candidate, TextGenerator
from grasame_dgl.graph.partition import Subgraph, split_by_subject, split_in_halves
from grasame_dgl.observer import NULL_OBSERVER, Observer

_RETRY_BEAM_COUNT = 8
"""The beam size of the second search for a single triple, before the template is used."""
_MIN_PROBABILITY = 0.98
_MIN_PARAPHRASE_PROBABILITY = 0.998
"""For a relation whose words the text does not repeat. Most errors are in such paraphrases."""
_OPTIONAL_LABEL_WORDS = frozenset(
    "has have had was are the for from with into does did not name num number count date year "
    "type instance".split()
)
_STEM_LENGTH = 4
_REPETITION_PATTERN = re.compile(r"\b(\w+(?: \w+){0,4}),? \1\b")


class VerifiedGenerator:
    """Takes the best candidate that passes; if none does, splits the graph and tries again.

    Args:
        generator: Proposes the candidates.
        verifier: Checks them, and holds the user's phrases.
    """

    def __init__(self, generator: TextGenerator, verifier: Verifier) -> None:
        self._generator, self._verifier = generator, verifier

    def describe_graphs(
        self, graphs: Sequence[Sequence[Triple]], observer: Observer = NULL_OBSERVER
    ) -> list[Description]:
        """Return for each graph, in input order, a description that states every triple.

        Args:
            graphs: The triples of each graph. Duplicate triples are ignored.
            observer: Receives progress updates.
        """
        graphs = [tuple(dict.fromkeys(triples)) for triples in graphs]
        phrased = [self._apply_phrases(graph) for graph in graphs]
        remainders = [
            tuple(triple for triple in graph if triple not in sentences)
            for graph, sentences in zip(graphs, phrased, strict=True)
        ]
        partitions = [self._generator.partition_graph(part) if part else [] for part in remainders]
        described = self._describe_subgraphs([s for p in partitions for s in p], observer)
        descriptions = []
        for graph, partition, sentences in zip(graphs, partitions, phrased, strict=True):
            joined = _join_parts([*map(described.__getitem__, partition), *sentences.values()])
            outcomes = {outcome.triple: outcome for outcome in joined.verdicts}
            descriptions.append(replace(joined, verdicts=[outcomes[triple] for triple in graph]))
        return descriptions

    def _apply_phrases(self, graph: Subgraph) -> dict[Triple, Description]:
        sentences = map(self._verifier.phrases.build_sentence, spell_triples(graph))
        return {
            triple: _describe_by_construction(triple, sentence, "phrase")
            for triple, sentence in zip(graph, sentences, strict=True)
            if sentence
        }

    def _describe_subgraphs(
        self, subgraphs: Sequence[Subgraph], observer: Observer = NULL_OBSERVER
    ) -> dict[Subgraph, Description]:
        if not subgraphs:
            return {}
        subgraphs = list(dict.fromkeys(subgraphs))
        candidates = self._generator.generate_candidates(subgraphs, observer=observer)
        described, rejected_triples = self._select_candidates(subgraphs, candidates, observer)
        failed = [subgraph for subgraph in subgraphs if subgraph not in described]

        singles = [subgraph for subgraph in failed if len(subgraph) == 1]
        candidates = self._generator.generate_candidates(singles, _RETRY_BEAM_COUNT)
        described |= self._select_candidates(singles, candidates, NULL_OBSERVER)[0]
        for single in singles:
            if single not in described:
                sentence = build_template_sentence(spell_triples(single)[0])
                described[single] = _describe_by_construction(single[0], sentence, "template")

        splits = {
            s: _split_subgraph(s, rejected_triples.get(s, set())) for s in failed if len(s) > 1
        }
        parts = self._describe_subgraphs([part for split in splits.values() for part in split])
        for subgraph, split in splits.items():
            described[subgraph] = _join_parts([parts[part] for part in split])
        return described

    def _select_candidates(
        self, subgraphs: Sequence[Subgraph], candidates: list[list[Candidate]], observer: Observer
    ) -> tuple[dict[Subgraph, Description], dict[Subgraph, set[Triple]]]:
        """Check one candidate of every pending subgraph in each round, best first.

        Returns:
            The first passing candidate of each subgraph that has one, and the triples that the
            checker doubts in the best checked candidate of each other subgraph.
        """
        described: dict[Subgraph, Description] = {}
        rejected_triples: dict[Subgraph, set[Triple]] = {}
        queues = {s: _filter_candidates(s, c) for s, c in zip(subgraphs, candidates, strict=True)}
        while pending := [(s, c) for s, queue in queues.items() if (c := next(queue, None))]:
            pairs = [(subgraph, text) for subgraph, (text, _) in pending]
            exact_results = [exact for _, (_, exact) in pending]
            results = self._verifier.apply_checker(pairs, exact_results, observer)
            observer = NULL_OBSERVER
            for (subgraph, text), result in zip(pairs, results, strict=True):
                doubted = {v.triple for v in result.verdicts if not _is_certain(v, text)}
                if result.is_passed and not doubted:
                    outcomes = [TripleOutcome(*verdict, "model") for verdict in result.verdicts]
                    described[subgraph] = Description(text, [], False, outcomes)
                    del queues[subgraph]
                else:
                    rejected_triples.setdefault(subgraph, doubted)
        return described, rejected_triples


def _filter_candidates(
    subgraph: Subgraph, candidates: list[Candidate]
) -> Iterator[tuple[str, ExactResult]]:
    """Yield the complete candidates that pass the exact checks and repeat no words."""
    graph_text = " ".join(field for triple in spell_triples(subgraph) for field in triple)
    forms = map_surface_forms(subgraph)
    texts = (restore_identifiers(text, forms) for text, has_eos in candidates if has_eos)
    for text in dict.fromkeys(texts):
        repetitions = (match[0] for match in _REPETITION_PATTERN.finditer(text))
        if all(repetition in graph_text for repetition in repetitions):
            exact = run_exact_checks(subgraph, text)
            if exact.is_passed:
                yield text, exact


def _is_certain(outcome: TripleVerdict, text: str) -> bool:
    """Generation can try again, so it requires more than the checker's own threshold."""
    label_words = extract_words(normalize_relation(outcome.triple[1])) - _OPTIONAL_LABEL_WORDS
    text_stems = {word[:_STEM_LENGTH] for word in extract_words(text)}
    is_literal = all(word[:_STEM_LENGTH] in text_stems for word in label_words)
    min_probability = _MIN_PROBABILITY if is_literal else _MIN_PARAPHRASE_PROBABILITY
    return outcome.verdict == "stated" and outcome.probability >= min_probability


def _split_subgraph(subgraph: Subgraph, rejected_triples: set[Triple]) -> list[Subgraph]:
    """Split by subject; split one subject's triples by the checker's verdicts, or in halves."""
    if len(stars := split_by_subject(subgraph)) > 1:
        return stars
    if 0 < len(rejected_triples) < len(subgraph):
        return [
            tuple(triple for triple in subgraph if (triple in rejected_triples) == is_rejected)
            for is_rejected in (False, True)
        ]
    return split_in_halves(subgraph)


def _describe_by_construction(triple: Triple, sentence: str, method: Method) -> Description:
    return Description(sentence, [], False, [TripleOutcome(triple, "stated", 1.0, method)])


def _join_parts(parts: list[Description]) -> Description:
    if len(parts) == 1:
        return parts[0]
    joined = join_descriptions(parts)
    outcomes = [o._replace(method="split") if o.method == "model" else o for o in joined.verdicts]
    return replace(joined, verdicts=outcomes)
