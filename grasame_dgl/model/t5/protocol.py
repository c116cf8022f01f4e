"""The part of `Grasame` that this package uses. `Grasame` imports the package, not the reverse."""

from typing import Protocol

from torch import Tensor
from transformers import T5ForConditionalGeneration

from grasame_dgl.graph.packing import PackedSources
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.model.structure import Structure
from grasame_dgl.runtime.hardware import Hardware


class GraphT5(Protocol):
    """A T5 whose encoder reads token graphs. `Grasame` documents the members."""

    t5: T5ForConditionalGeneration
    vocabulary: Vocabulary
    hardware: Hardware
    output_scale: float

    @property
    def output_weight(self) -> Tensor: ...

    def build_structure(self, sources: PackedSources) -> Structure | None: ...

    def encode_sources(
        self, sources: PackedSources, structure: Structure | None, **attention_options: object
    ) -> Tensor: ...
