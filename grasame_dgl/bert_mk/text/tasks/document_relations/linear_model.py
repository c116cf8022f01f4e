"""A logistic regression for document relations, on words, ids, layout and the knowledge graph.

On a few hundred documents it is about as accurate as BERT, and makes different errors.

The feature strings are hashed to the columns of stored weights. Changing one, or its value,
silently corrupts the predictions of existing runs.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.text.data.documents import Document, Mention
from grasame_dgl.bert_mk.text.tasks.document_relations.features import CandidatePairs

type _SparseFeatures = dict[str, float]

_HASHER = FeatureHasher(2**18)
_LOSS_WEIGHT = 0.4
"""The objective is this multiple of the summed log loss, plus half the weights' squared norm."""
_WORD_PATTERN = re.compile(r"\w+")
_MAX_CONTEXT_WORDS, _MAX_CONTEXT_CHARACTERS = 2, 60
_MAX_GAP_WORDS, _MAX_GAP_CHARACTERS = 14, 300
_MAX_PHRASE_WORDS = 3


def fit_linear_weights(
    examples: Sequence[tuple[Document, CandidatePairs]],
    labels: Sequence[str],
    knowledge: Knowledge | None,
) -> Tensor:
    """Fit one binary classifier per label; return weights of shape (label_count, hash_size)."""
    rows = (_extract_features(*example, knowledge) for example in examples)
    # Two empty rows, one of each class, allow a label that is always or never true.
    matrix = _HASHER.transform(chain([{}, {}], *rows))
    # An unused column has weight 0 at the optimum, so the solver does not need it.
    used_columns = np.union1d(matrix.indices, [0])  # The solver rejects an empty matrix.
    matrix = matrix[:, used_columns]
    weights = np.zeros((len(labels), _HASHER.n_features), np.float32)
    for label_index, label in enumerate(labels):
        targets = [False, True]
        for document, candidates in examples:
            positives = {
                (each.head, each.tail) for each in document.relations if each.type == label
            }
            targets += [pair in positives for pair in candidates.pairs]
        model = LogisticRegression(solver="newton-cg", fit_intercept=False, tol=1e-6)
        model.fit(matrix, targets, sample_weight=np.full(len(targets), _LOSS_WEIGHT))
        weights[label_index, used_columns] = model.coef_[0]
    return torch.from_numpy(weights)


def compute_linear_logits(
    weights: Tensor, document: Document, candidates: CandidatePairs, knowledge: Knowledge | None
) -> Tensor:
    """Return the logits of a document's candidate pairs, shape (pair_count, label_count)."""
    matrix = _HASHER.transform(_extract_features(document, candidates, knowledge))
    return torch.from_numpy(matrix.astype(np.float32) @ weights.numpy().T)


def _extract_features(
    document: Document, candidates: CandidatePairs, knowledge: Knowledge | None
) -> Iterator[_SparseFeatures]:
    if not candidates.pairs:
        return
    text, mentions = document.text, document.mentions
    sentence_ids = candidates.compute_sentence_ids().tolist()
    contexts = [_extract_context_words(text, mention) for mention in mentions]
    grouped_pairs: list[list[tuple[int, int]]] = [[] for _ in candidates.pairs]
    for pair_index, head_index, tail_index in candidates.mention_pairs.tolist():
        grouped_pairs[pair_index].append((head_index, tail_index))
    graph_features = _extract_graph_features(set(chain(*candidates.pairs)), knowledge)
    layouts = candidates.compute_layout_features().tolist()
    for pair, mention_pairs, layout in zip(candidates.pairs, grouped_pairs, layouts, strict=True):
        head, tail = pair
        intra_sentence_pairs = [
            (first, second)
            for first, second in mention_pairs
            if sentence_ids[first] == sentence_ids[second]
        ]
        shared_count = min(3, len({sentence_ids[first] for first, _ in intra_sentence_pairs}))
        min_distance = min(
            abs(mentions[first].start - mentions[second].start) for first, second in mention_pairs
        )
        features: _SparseFeatures = {
            "any": 1,
            f"head {head}": 1,
            f"tail {tail}": 1,
            f"pair {head} {tail}": 1,
            f"shared {shared_count}": 1,
            "distance": math.log1p(min_distance) / 2,
        }
        features |= {f"layout {index}": value for index, value in enumerate(layout)}
        for role, indices in zip(("head", "tail"), zip(*mention_pairs, strict=True), strict=True):
            features |= {
                f"{role}'s {word}": 0.7
                for index in sorted(set(indices))
                for word in contexts[index]
            }
        for role, entity_id in (("head", head), ("tail", tail)):
            entity_features = graph_features.get(entity_id, {})
            features |= {f"{role} {name}": value for name, value in entity_features.items()}
        for first, second in intra_sentence_pairs:
            features |= _extract_gap_features(text, mentions[first], mentions[second])
        yield features


def _extract_graph_features(
    entity_ids: set[str], knowledge: Knowledge | None
) -> dict[str, _SparseFeatures]:
    """Return each entity's two-hop neighbors, and its links to the document's other entities.

    Entities of one class have similar relations, and a document that mentions both an entity and
    its class usually relates the entity.
    """
    if knowledge is None:
        return {}
    reachable_ids = {entity_id: knowledge.find_reachable_ids(entity_id) for entity_id in entity_ids}
    all_reachable_ids = set().union(*reachable_ids.values())
    return {
        entity_id: {
            **{f"leads to {neighbor}": 0.5 for neighbor in sorted(neighbors)},
            "leads to another": not neighbors.isdisjoint(entity_ids),
            "is led to": entity_id in all_reachable_ids,
        }
        for entity_id, neighbors in reachable_ids.items()
    }


def _extract_context_words(text: str, mention: Mention) -> list[str]:
    left = _split_words(text[max(0, mention.start - _MAX_CONTEXT_CHARACTERS) : mention.start])
    right = _split_words(text[mention.end : mention.end + _MAX_CONTEXT_CHARACTERS])
    return [
        *(f"left {word}" for word in left[-_MAX_CONTEXT_WORDS:]),
        *(f"right {word}" for word in right[:_MAX_CONTEXT_WORDS]),
    ]


def _extract_gap_features(text: str, head: Mention, tail: Mention) -> _SparseFeatures:
    first, second, direction = (head, tail, ">") if head.start < tail.start else (tail, head, "<")
    words = _split_words(text[first.end : min(second.start, first.end + _MAX_GAP_CHARACTERS)])
    if len(words) > _MAX_GAP_WORDS:
        return {}
    is_phrase = len(words) <= _MAX_PHRASE_WORDS
    phrase_features = {f"phrase {direction} {' '.join(words)}": 1.0} if is_phrase else {}
    return phrase_features | {f"between {direction} {word}": 0.5 for word in words}


def _split_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())
