"""The bodies of requests and responses, from which the OpenAPI document is generated."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator

from grasame_dgl.data.example import Triple
from grasame_dgl.data.readers.records import convert_to_triple
from grasame_dgl.fact_checking.verdicts import Verdict
from grasame_dgl.generation.description import Method

MAX_VALUE_CHARACTERS = 500
"""A triple is never partitioned, and attention needs memory quadratic in its length."""
MAX_TEXT_CHARACTERS = 20_000

_MAX_REGULAR_TRIPLES = 16
_MAX_REGULAR_GRAPH_CHARACTERS = 1000
_MAX_REGULAR_TEXT_CHARACTERS = 2000

_Value = Annotated[str, Field(max_length=MAX_VALUE_CHARACTERS)]


class GenerateRequest(BaseModel):
    """One graph."""

    model_config = ConfigDict(extra="forbid")

    triples: list[tuple[_Value, _Value, _Value]] = Field(
        min_length=1, examples=[[["Madrid", "country", "Spain"]]]
    )
    id: Annotated[str, Field(max_length=MAX_VALUE_CHARACTERS)] | StrictInt | None = Field(
        None, description="Returned unchanged in the response."
    )

    @field_validator("triples", mode="before")
    @classmethod
    def _convert_triples(cls, triples: object) -> object:
        """Accept every form of a triple that JSON Lines files have. Raises `GrasameError`."""
        if not isinstance(triples, list):
            return triples
        return [convert_to_triple(item, f"triples.{index}") for index, item in enumerate(triples)]

    @property
    def is_large(self) -> bool:
        """Whether the request would noticeably delay the other requests of a batch."""
        character_count = sum(len(value) for triple in self.triples for value in triple)
        return (
            len(self.triples) > _MAX_REGULAR_TRIPLES
            or character_count > _MAX_REGULAR_GRAPH_CHARACTERS
        )


class VerifyRequest(GenerateRequest):
    """One graph, and a text from any system."""

    text: str = Field(max_length=MAX_TEXT_CHARACTERS, examples=["Madrid is in Spain."])

    @property
    def is_large(self) -> bool:
        return super().is_large or len(self.text) > _MAX_REGULAR_TEXT_CHARACTERS


class CheckedTriple(BaseModel):
    """Whether the text states one triple."""

    triple: Triple
    verdict: Verdict
    probability: float


class GeneratedTriple(CheckedTriple):
    """Whether the text states one triple, and how its sentence was made."""

    method: Method


class GenerateResponse(BaseModel):
    """The record that `generate --json` prints."""

    id: str | int | None = None
    text: str
    missing: list[Triple]
    truncated: bool
    verdicts: list[GeneratedTriple]


class VerifyResponse(BaseModel):
    """The record that `verify --json` prints, without the text."""

    id: str | int | None = None
    passed: bool
    score: float
    verdicts: list[CheckedTriple]
    has_addition: bool
    unsupported_words: list[str]


class HealthResponse(BaseModel):
    """The state of the server."""

    status: Literal["ok"]
    version: str
    verify: bool = Field(description="Whether texts are verified, and /verify is enabled.")
    queued: int = Field(description="The number of requests that wait for a batch.")


class ErrorResponse(BaseModel):
    """The cause of an error."""

    detail: str
