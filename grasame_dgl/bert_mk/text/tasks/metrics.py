"""The metrics of the fine-tuning tasks, from scikit-learn. They need no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from grasame_dgl.bert_mk.text.data.documents import CANDIDATE_TYPE, Document
from grasame_dgl.bert_mk.text.data.labels import detect_negative_labels
from grasame_dgl.bert_mk.text.data.sentences import get_sentence_label
from grasame_dgl.errors import GrasameError


class TaskMetric(Protocol):
    """Scores predicted annotations against gold annotations."""

    primary_name: str
    """The score that selects the checkpoint."""

    def compute_scores(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> dict[str, float]:
        """Return scores from 0 to 100.

        Raises:
            GrasameError: `gold` lacks the annotations that the task predicts.
        """


class TypingMetric:
    """Accuracy and macro F1 over mentions."""

    primary_name = "accuracy"

    def compute_scores(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> dict[str, float]:
        gold_types, predicted_types = (
            [mention.type for document in documents for mention in document.mentions]
            for documents in (gold, predicted)
        )
        if not gold_types or "" in gold_types or CANDIDATE_TYPE in gold_types:
            raise GrasameError("Scoring needs mentions with their types, and some are missing.")
        return _convert_to_percentages(
            accuracy=accuracy_score(gold_types, predicted_types),
            macro_f1=f1_score(gold_types, predicted_types, average="macro"),
        )


@dataclass
class SentenceRelationMetric:
    """Accuracy, and micro precision, recall and F1 over the labels not in `negative_labels`."""

    training_labels: Sequence[str]
    negative_labels: Sequence[str]
    primary_name = "f1"

    def compute_scores(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> dict[str, float]:
        gold_labels = list(map(get_sentence_label, gold))
        predicted_labels = list(map(get_sentence_label, predicted))
        if set(gold_labels).isdisjoint(self.training_labels):
            raise GrasameError(
                f"The texts have labels such as {gold_labels[0]}, but the model has only "
                f"{', '.join(self.training_labels)}. Spell the labels as in the training data."
            )
        labels = sorted({*gold_labels, *self.training_labels})
        unseen_labels = set(gold_labels).difference(self.training_labels)
        negative_labels = {*self.negative_labels, *detect_negative_labels(unseen_labels)}
        positive_labels = [label for label in labels if label not in negative_labels] or labels
        precision, recall, f1, _ = precision_recall_fscore_support(
            gold_labels, predicted_labels, labels=positive_labels, average="micro", zero_division=0
        )
        accuracy = accuracy_score(gold_labels, predicted_labels)
        return _convert_to_percentages(precision=precision, recall=recall, f1=f1, accuracy=accuracy)


class DocumentRelationMetric:
    """Precision, recall and F1. A gold relation between unmentioned ids is a false negative."""

    primary_name = "f1"

    def compute_scores(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> dict[str, float]:
        gold_relations, predicted_relations = (
            {
                (index, relation.type, relation.head, relation.tail)
                for index, document in enumerate(documents)
                for relation in document.relations
            }
            for documents in (gold, predicted)
        )
        if not gold_relations:
            raise GrasameError("Scoring needs texts with their relations, and these have none.")
        relations = list(gold_relations | predicted_relations)
        precision, recall, f1, _ = precision_recall_fscore_support(
            [relation in gold_relations for relation in relations],
            [relation in predicted_relations for relation in relations],
            average="binary",
            zero_division=0,
        )
        return _convert_to_percentages(precision=precision, recall=recall, f1=f1)


def _convert_to_percentages(**fractions: float) -> dict[str, float]:
    return {name: 100 * float(fraction) for name, fraction in fractions.items()}
