"""JSON Lines, which is streamed, and whole JSON documents such as those of WebNLG and DART."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from grasame_dgl.errors import GrasameError

_NON_WHITESPACE_PATTERN = re.compile(r"\S")


def iter_json_entries(lines: Iterable[str], source_name: str) -> Iterator[tuple[object, str]]:
    """Like `iter_json_values`, but yield the elements of a top-level list one by one.

    Each location ends in a space and the number of the line or entry.
    """
    return expand_entries(iter_json_values(lines, source_name))


def expand_entries(values: Iterable[tuple[object, str]]) -> Iterator[tuple[object, str]]:
    """Convert the result of `iter_json_values` to that of `iter_json_entries`."""
    for value, location in values:
        if isinstance(value, dict) and isinstance(value.get("entries"), list):
            value = list(map(_unwrap_entry, value["entries"]))
        if isinstance(value, list):
            for entry_number, entry in enumerate(value, 1):
                yield entry, f"{location}, entry {entry_number}"
        else:
            yield value, location


def iter_json_values(lines: Iterable[str], source_name: str) -> Iterator[tuple[object, str]]:
    """Parse a sequence of JSON values, each on one line or on several.

    Args:
        lines: The input lines.
        source_name: Name of the input, for error messages.

    Yields:
        Each top-level value with its location. Numbers are strings, so that 1.50 stays "1.50".

    Raises:
        GrasameError: The JSON is invalid, is nested too deeply or has a duplicate key.
    """
    numbered_lines = enumerate(lines, 1)
    for line_number, line in numbered_lines:
        text = line
        if line.rstrip().endswith(("{", "[", ",")):
            text = "".join(chain([line], (next_line for _, next_line in numbered_lines)))
        yield from _decode_values(text.rstrip(), line_number, source_name)


def _decode_values(
    text: str, first_line_number: int, source_name: str
) -> Iterator[tuple[object, str]]:
    line_number, start_offset, end_offset = first_line_number, 0, 0
    while match := _NON_WHITESPACE_PATTERN.search(text, end_offset):
        line_number += text.count("\n", start_offset, match.start())
        start_offset = match.start()
        location = f"{source_name}, line {line_number}"
        try:
            value, end_offset = _DECODER.raw_decode(text, start_offset)
        except json.JSONDecodeError as error:
            raise GrasameError(
                f"{source_name}, line {first_line_number + error.lineno - 1}, "
                f"column {error.colno}: not valid JSON ({error.msg})."
            ) from error
        except KeyError as error:
            raise GrasameError(f"{location}: an object has the duplicate key {error}.") from error
        except RecursionError as error:
            raise GrasameError(f"{location}: the JSON is nested too deeply.") from error
        yield value, location


def _unwrap_entry(entry: object) -> object:
    """Remove the numbered wrapper of a WebNLG entry: {"1": {...}}."""
    if isinstance(entry, dict) and entry and all(map(str.isdigit, entry)):
        return next(iter(entry.values()))
    return entry


def reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Build a JSON object, as an `object_pairs_hook`. Raises `KeyError` with a duplicate key."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=reject_duplicate_keys)
