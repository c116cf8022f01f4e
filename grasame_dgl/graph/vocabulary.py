"""A T5 tokenizer extended with the four graph markers."""

from functools import lru_cache
from typing import Self

from tokenizers import Tokenizer

from grasame_dgl.data.surface_forms import Linearization
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.hub import find_model_file

MARKERS = ("<Graph>", "<H>", "<R>", "<T>")
EOS_ID = 1
PROMPT = "translate graph to English:"


class Vocabulary:
    """An immutable mapping between text and token ids.

    The markers take the ids after those of the tokenizer, so no text encodes to a marker.

    Attributes:
        linearization: How `LinearizedGraph` spells triples; see `ModelSettings.linearization`.
        first_marker_id: The id of `<Graph>`. The other markers follow in the order of `MARKERS`.
        encode_field: A cached `encode`, for entities and relations that recur across graphs.
        can_encode: Tests whether a character is unchanged by encoding and decoding.
    """

    def __init__(self, tokenizer: Tokenizer, linearization: Linearization = "words") -> None:
        self.linearization = linearization
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        self.tokenizer = tokenizer
        self.first_marker_id: int = tokenizer.get_vocab_size()
        self.eos_id = EOS_ID
        self.encode_field = lru_cache(maxsize=2**16)(self.encode)
        self.can_encode = lru_cache(maxsize=None)(self._can_encode)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        # A copied Tokenizer loses `encode_special_tokens`, so copies share this instance.
        return self

    @classmethod
    def load(cls, model: str, linearization: Linearization = "words") -> Self:
        """Load the tokenizer of `model`, a hub id or a directory.

        Raises:
            GrasameError: `model` is unavailable or has no T5 tokenizer.
        """
        path = find_model_file(model, "tokenizer.json")
        tokenizer = Tokenizer.from_file(str(path)) if path else _convert_sentencepiece(model)
        vocabulary = cls(tokenizer, linearization)
        if vocabulary.get_token(EOS_ID) != "</s>":
            raise GrasameError(
                f"Model '{model}' has no T5 tokenizer. Set `model` to a T5 or Flan-T5 model."
            )
        return vocabulary

    def encode(self, text: str) -> tuple[int, ...]:
        """Return the token ids of `text`, without `</s>`."""
        return tuple(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, token_ids: list[int]) -> str:
        """Return the text of `token_ids`, without special tokens or repeated whitespace."""
        return " ".join(self.tokenizer.decode(token_ids).split())

    def get_token(self, token_id: int) -> str:
        """Return the subword or marker that has `token_id`."""
        if token_id >= self.first_marker_id:
            return MARKERS[token_id - self.first_marker_id]
        return str(self.tokenizer.id_to_token(token_id))

    def _can_encode(self, character: str) -> bool:
        # "<" is excluded so that a value cannot contain the token "</s>".
        probe = f"a{character}a"
        return character != "<" and self.decode(list(self.encode(probe))) == probe


def _convert_sentencepiece(model: str) -> Tokenizer:
    if find_model_file(model, "spiece.model") is None:
        raise GrasameError(
            f"Model '{model}' has no tokenizer.json or spiece.model. Save its tokenizer with it."
        )
    from transformers import T5Tokenizer

    from grasame_dgl.runtime.pretrained import load_pretrained

    return load_pretrained(T5Tokenizer, model).backend_tokenizer
