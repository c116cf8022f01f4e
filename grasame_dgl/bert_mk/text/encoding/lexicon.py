"""Dictionary-based mention detection, from the names in a run's training documents."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypedDict

from grasame_dgl.bert_mk.knowledge import Knowledge
from grasame_dgl.bert_mk.settings import NameCase
from grasame_dgl.bert_mk.text.data.documents import Document, Mention
from grasame_dgl.bert_mk.text.encoding.linker import MIN_NAME_LENGTH, Linker


class LexiconEntry(TypedDict):
    """A line of `mentions.jsonl`."""

    type: str
    id: str
    names: list[str]


def build_lexicon_entries(
    documents: Sequence[Document], knowledge: Knowledge | None
) -> list[LexiconEntry]:
    """Return each mentioned entity with its names in `documents` and then in `knowledge`.

    The entities, and their names in `documents`, are in descending order of frequency.
    """
    name_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for document in documents:
        for mention in document.mentions:
            name_counts[mention.type, mention.id][document.get_mention_text(mention)] += 1
    graph_names = dict(zip(knowledge.ids, knowledge.names, strict=True)) if knowledge else {}
    return [
        {"type": type, "id": id, "names": [*dict(counts.most_common()), *graph_names.get(id, ())]}
        for (type, id), counts in sorted(name_counts.items(), key=lambda item: -item[1].total())
    ]


class Lexicon:
    """Finds the names of `entries` in raw text."""

    def __init__(self, entries: Sequence[LexiconEntry], name_case: NameCase) -> None:
        self._entries = entries
        self._linker = Linker([entry["names"] for entry in entries], 2, name_case)

    def find_mentions(self, text: str) -> list[Mention]:
        """Return the mentions in `text`. Short names are case-sensitive: `NO` is not `no`."""
        mentions = []
        for start, end, index in self._linker(text):
            entry = self._entries[index]
            if end - start >= MIN_NAME_LENGTH or text[start:end] in entry["names"]:
                mentions.append(Mention(start, end, entry["type"], entry["id"]))
        return mentions
