"""Finds an entity or a relation by its id or by one of its names."""

import unicodedata
from collections.abc import Sequence

from grasame_dgl.data.selection import format_spelling_hint
from grasame_dgl.errors import GrasameError

_MAX_LISTED_IDS = 5


class NameIndex:
    """Maps ids and names to indices.

    Args:
        kind: `entity` or `relation`, for error messages.
        ids: The id at each index.
        names: The names at each index, preferred name first.
    """

    def __init__(self, kind: str, ids: Sequence[str], names: Sequence[Sequence[str]]) -> None:
        self._kind, self.ids, self.names = kind, ids, names
        self._indices_by_id = {id: index for index, id in enumerate(ids)}
        self._indices_by_key: dict[str, list[int]] = {}
        for index, (id, item_names) in enumerate(zip(ids, names, strict=True)):
            for key in set(map(_compute_key, (id, *item_names))):
                self._indices_by_key.setdefault(key, []).append(index)

    def find_index(self, query: str) -> int:
        """Return the index of an id or else of a name. Case matters only among equal names.

        Raises:
            GrasameError: `query` is unknown or ambiguous.
        """
        if query in self._indices_by_id:
            return self._indices_by_id[query]
        matches = self._indices_by_key.get(_compute_key(query), [])
        matches = [index for index in matches if query in self.names[index]] or matches
        if not matches:
            hint = format_spelling_hint(query, (names[0] for names in self.names))
            raise GrasameError(f"No training triple has the {self._kind} {query!r}.{hint}")
        if len(matches) > 1:
            choices = ", ".join(
                f"{self.ids[index]} ({self.names[index][0]})" for index in matches[:_MAX_LISTED_IDS]
            )
            raise GrasameError(
                f"The {self._kind} name {query!r} is ambiguous. Use one of these ids: {choices}."
            )
        return matches[0]


def _compute_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
