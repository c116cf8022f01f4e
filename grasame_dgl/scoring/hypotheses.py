"""Reads a system's texts from a file."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.json import iter_json_entries
from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import TextFile

_JSON_START_PATTERN = re.compile(r'\[?\s*\{\s*"')


def read_hypotheses(
    path: str | Path, examples: Sequence[Example], encoding: str | None = None
) -> list[str]:
    """Read one text for each graph.

    Args:
        path: A file with one text on each line, where a blank line is an empty text, or JSON
            objects with a "text". If the objects and the graphs have ids, they are matched by id.
        examples: The graphs. Blank lines after the last one's text are ignored.
        encoding: The file's encoding, or None to detect it.

    Returns:
        The texts, in the order of `examples`.

    Raises:
        GrasameError: The file is unreadable or invalid, or its texts do not match the graphs.
    """
    file = TextFile(Path(path), encoding)
    texts = [line.strip() for line in file.lines()]
    if _JSON_START_PATTERN.match("\n".join(texts).lstrip()):
        lines = (f"{text}\n" for text in texts)
        records = [_parse_record(*entry) for entry in iter_json_entries(lines, str(file))]
        text_ids, texts = [record[0] for record in records], [record[1] for record in records]
        graph_ids = [example.id or None for example in examples]
        if any(text_ids) and any(graph_ids) and text_ids != graph_ids:
            return _match_by_id(records, graph_ids, str(file))
    if len(texts) < len(examples) or any(texts[len(examples) :]):
        raise GrasameError(
            f"{file} has {len(texts)} texts, but the data has {len(examples)} graphs. "
            "Provide one line for each graph, in order, and check --split."
        )
    return texts[: len(examples)]


def _parse_record(record: object, location: str) -> tuple[str | None, str]:
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise GrasameError(f'{location} has no "text" string.')
    return str(record.get("id") or "") or None, record["text"]


def _match_by_id(
    records: list[tuple[str | None, str]], graph_ids: list[str | None], source_name: str
) -> list[str]:
    """Texts without an id are assigned in order to the graphs without one."""
    texts_by_id: dict[str | None, deque[str]] = defaultdict(deque)
    for text_id, text in records:
        texts_by_id[text_id].append(text)
    graph_counts = Counter(graph_ids)
    for identifier in [*graph_counts, *texts_by_id]:
        text_count, graph_count = len(texts_by_id[identifier]), graph_counts[identifier]
        if text_count != graph_count or (identifier and graph_count > 1):
            raise GrasameError(
                f"{source_name} has {text_count} texts with the id {identifier!r}, and the data "
                f"has {graph_count} graphs with it. Provide one text for each unique id, or remove "
                "the ids to match the texts by order."
            )
    return [texts_by_id[identifier].popleft() for identifier in graph_ids]
