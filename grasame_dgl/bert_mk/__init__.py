"""BERT-MK (He et al. 2020): a knowledge graph fused into BERT. Exports are imported lazily."""

from typing import TYPE_CHECKING

from grasame_dgl import make_lazy_getattr

if TYPE_CHECKING:
    from grasame_dgl.bert_mk.kg.job import embed
    from grasame_dgl.bert_mk.knowledge import Knowledge
    from grasame_dgl.bert_mk.queries.entity_vectors import EntityVectors
    from grasame_dgl.bert_mk.queries.triple_predictor import TriplePredictor
    from grasame_dgl.bert_mk.text.annotator import Annotator
    from grasame_dgl.bert_mk.text.data.documents import Document
    from grasame_dgl.bert_mk.text.encoding.linker import Linker
    from grasame_dgl.bert_mk.text.evaluation import evaluate
    from grasame_dgl.bert_mk.text.job import pretrain, train

__all__ = [
    "Annotator",
    "Document",
    "EntityVectors",
    "Knowledge",
    "Linker",
    "TriplePredictor",
    "embed",
    "evaluate",
    "pretrain",
    "train",
]

__getattr__ = make_lazy_getattr(
    __name__,
    Annotator="text.annotator",
    Document="text.data.documents",
    EntityVectors="queries.entity_vectors",
    Knowledge="knowledge",
    Linker="text.encoding.linker",
    TriplePredictor="queries.triple_predictor",
    embed="kg.job",
    evaluate="text.evaluation",
    pretrain="text.job",
    train="text.job",
)
