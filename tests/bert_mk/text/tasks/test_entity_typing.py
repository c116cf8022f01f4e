import re
from dataclasses import replace

import pytest
import torch

from grasame_dgl.bert_mk import Annotator, Document
from grasame_dgl.bert_mk.text.data.documents import Mention
from grasame_dgl.bert_mk.text.data.readers import open_documents
from grasame_dgl.bert_mk.text.tasks.entity_typing import pool_coreferent_logits


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jerks (J) and J", [4, 4, 4]),
        ("Jerks (J, rare) and J", [4, 4, 4]),
        ("Jerks, J and J", [6, 2, 2]),
        ("Jerks (J related) and J", [6, 2, 2]),
        ("Jerks (Q) and Q", [6, 2, 2]),
        ("none", []),
    ],
)
def test_pooling_weights_a_name_and_its_abbreviation_equally(text, expected):
    mentions = tuple(Mention(*match.span()) for match in re.finditer(r"[A-Z]\w*", text))
    logits = torch.tensor([[6.0], [1], [3]])[: len(mentions)]
    pooled_logits = pool_coreferent_logits(Document("1", text, "", mentions), logits)
    assert pooled_logits.flatten().tolist() == expected


def test_predictions_ignore_gold_ids_and_types(task_runs):
    annotator, gold = Annotator.load(task_runs["typing"]), open_documents("demo").read()
    unlabeled = [
        replace(document, mentions=tuple(Mention(*mention[:2]) for mention in document.mentions))
        for document in gold
    ]

    def predict_types(documents):
        predictions = annotator.predict(documents)
        return [(each.type, each.probability) for output in predictions for each in output.mentions]

    assert predict_types(unlabeled) == predict_types(gold)


def test_predictions_across_windows_do_not_depend_on_mention_order(task_runs):
    annotator = Annotator.load(task_runs["typing"])
    passage = "Ibuprofen led to gastritis. " + "It was mild. " * 20
    mentions = tuple(
        Mention(start + offset, start + offset + 9)
        for start in range(0, 12 * len(passage), len(passage))
        for offset in (0, 17)
    )
    document = Document("1", 12 * passage, "", mentions)
    assert len(annotator.pipeline.featurizer.featurize_document(document)) > 2
    (in_order,) = annotator.predict([document])
    (in_reverse,) = annotator.predict([replace(document, mentions=mentions[::-1])])
    assert [mention.type for mention in in_order.mentions] == ["Chemical", "Disease"] * 12
    probabilities = [mention.probability for mention in in_order.mentions]
    assert [each.probability for each in in_reverse.mentions[::-1]] == pytest.approx(probabilities)
    assert len(set(probabilities)) == 2
