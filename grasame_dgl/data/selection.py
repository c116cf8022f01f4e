"""The user's options for reading a dataset, and the selection of subgraphs and relations."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from grasame_dgl.data.example import Example, IdentifiedName, LiteralValue, get_identifier
from grasame_dgl.data.names import NO_LITERALS, get_name, substitute_names
from grasame_dgl.data.normalization import normalize_entity, normalize_relation
from grasame_dgl.data.readers.names import read_names, read_nodes
from grasame_dgl.data.tables.options import TableOptions, parse_columns
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger

_MAX_SPELLING_CANDIDATES = 20_000


@dataclass(frozen=True)
class Selection:
    """Options for reading a dataset. Entities and relations are given by id or by name.

    Attributes:
        entities: For each, one graph is built from the triples within `hops` of it.
        hops: Radius of those graphs, following edges in both directions.
        keep: If not empty, the only relations to keep.
        drop: Relations to remove.
        names: A table of ids and names. Each id is replaced with its first name.
        encoding: Encoding of the data and names files, or None to detect it.
        columns: The head, relation and tail columns of an edge list, as for `--columns`.
        wide: The column that names the entity in each row of a wide table.
        nodes: Node tables to join with an edge list.
        sheet: The worksheet of a workbook.
        literals: Relations whose tails are values, not ids; `["none"]` if there are none.
    """

    entities: Sequence[str] = ()
    hops: int = 1
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    names: str | Path | None = None
    encoding: str | None = None
    columns: str | Sequence[str | int] | None = None
    wide: str | None = None
    nodes: str | Path | Sequence[str | Path] = ()
    sheet: str | None = None
    literals: Sequence[str] = ()

    @property
    def changes_graphs(self) -> bool:
        """Whether `apply` can return other graphs than it receives."""
        return any((self.entities, self.keep, self.drop, self.names, self.literals))

    @property
    def node_paths(self) -> list[Path]:
        """The absolute paths of `nodes`."""
        nodes = [self.nodes] if isinstance(self.nodes, str | Path) else self.nodes
        return [Path(path).expanduser().resolve() for path in nodes]

    def build_table_options(self) -> TableOptions:
        """Parse `columns`, and read the node tables.

        Raises:
            GrasameError: The options conflict, or `columns` or a node table is invalid.
        """
        if self.columns is not None and self.wide is not None:
            raise GrasameError("Pass --columns for an edge list or --wide, not both.")
        return TableOptions(
            None if self.columns is None else parse_columns(self.columns),
            self.wide,
            self.sheet,
            read_nodes(self.node_paths, self.encoding) if self.nodes else None,
        )

    def apply(self, examples: Iterable[Example]) -> Iterable[Example]:
        """Lazily filter the relations of `examples`, extract neighborhoods and substitute names.

        Raises:
            GrasameError: During iteration, if an entity or relation is unknown or ambiguous.
        """
        examples = self.select_triples(self.mark_literals(examples))
        if not self.names:
            return examples
        return substitute_names(examples, self._names_by_id, str(self.names), bool(self.literals))

    def select_triples(self, examples: Iterable[Example]) -> Iterable[Example]:
        """Apply only `keep`, `drop` and `entities`. See `apply` for the errors."""
        if self.keep or self.drop:
            examples = self._filter_relations(examples)
        return self._extract_neighborhoods(examples) if self.entities else examples

    def mark_literals(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Convert the tails of `literals` to `LiteralValue`s. See `apply` for the errors."""
        literals = {_get_relation_key(name): name for name in self.literals if name != NO_LITERALS}
        if not literals:
            yield from examples
            return
        keys_by_relation: dict[str, set[str]] = {}
        for example in examples:
            for relation in {triple[1] for triple in example.triples} - keys_by_relation.keys():
                keys = set(map(_get_relation_key, self._list_aliases(relation)))
                keys_by_relation[relation] = keys & literals.keys()
            triples = tuple(
                (head, relation, LiteralValue(tail) if keys_by_relation[relation] else tail)
                for head, relation, tail in example.triples
            )
            yield replace(example, triples=triples)
        for key in sorted(literals.keys() - set().union(*keys_by_relation.values())):
            raise _build_unknown_relation_error(literals[key], keys_by_relation)

    def _filter_relations(self, examples: Iterable[Example]) -> Iterator[Example]:
        keep = {_get_relation_key(relation): relation for relation in self.keep}
        drop = {_get_relation_key(relation): relation for relation in self.drop}
        is_selected: dict[str, bool] = {}
        unmatched, empty_graph_count = keep | drop, 0
        for example in examples:
            for relation in {triple[1] for triple in example.triples} - is_selected.keys():
                keys = set(map(_get_relation_key, self._list_aliases(relation)))
                is_kept = not keep or not keys.isdisjoint(keep)
                is_selected[relation] = is_kept and keys.isdisjoint(drop)
                unmatched = {key: name for key, name in unmatched.items() if key not in keys}
            triples = tuple(triple for triple in example.triples if is_selected[triple[1]])
            empty_graph_count += not triples
            if triples == example.triples:
                yield example
            elif triples:
                # The references state the removed triples, and would train a model to hallucinate.
                yield replace(example, triples=triples, references=())
        for relation in unmatched.values():
            raise _build_unknown_relation_error(relation, is_selected)
        if empty_graph_count and not self.entities:
            logger.warning(
                "%d graphs have none of the selected relations, and are skipped.", empty_graph_count
            )

    def _extract_neighborhoods(self, examples: Iterable[Example]) -> Iterator[Example]:
        triples = [triple for example in examples for triple in example.triples]
        incident_indices: dict[str, list[int]] = defaultdict(list)
        values_by_id: dict[str, str] = {}
        for index, (head, _, tail) in enumerate(triples):
            for value in (head, tail):
                incident_indices[get_identifier(value)].append(index)
                values_by_id[get_identifier(value)] = value
        head_ids = {get_identifier(triple[0]) for triple in triples}
        for entity in self.entities:
            frontier = visited = {self._resolve_entity(entity, values_by_id, head_ids)}
            selected_indices: dict[int, None] = {}
            for _ in range(self.hops):
                indices = sorted({index for node in frontier for index in incident_indices[node]})
                selected_indices |= dict.fromkeys(indices)
                neighbors = {
                    get_identifier(value) for index in indices for value in triples[index][::2]
                }
                # A value that is never a head, such as "1907", is a literal and is not traversed.
                frontier = (neighbors & head_ids) - visited
                visited = visited | frontier
                if not frontier:
                    break
            subgraph = dict.fromkeys(triples[index] for index in selected_indices)
            yield Example(tuple(subgraph), id=entity)

    def _resolve_entity(self, entity: str, values_by_id: dict[str, str], head_ids: set[str]) -> str:
        """Return the identifier of `entity`, preferring exact matches, and then heads."""
        if entity in head_ids:
            return entity
        for normalize in (str, lambda name: normalize_entity(name).casefold()):
            query = normalize(entity)
            matches = [
                identifier
                for identifier, value in values_by_id.items()
                if query in map(normalize, self._list_aliases(value))
            ]
            matches = [identifier for identifier in matches if identifier in head_ids] or matches
            if len(matches) > 1:
                raise GrasameError(
                    f"The entity {entity!r} is ambiguous. Specify {' or '.join(matches[:5])}."
                )
            if matches:
                return matches[0]
        names = (self._names_by_id.get(value, value) for value in values_by_id.values())
        hint = format_spelling_hint(entity, names)
        raise GrasameError(f"No triple has the entity {entity!r}.{hint}")

    def _list_aliases(self, value: str) -> list[str]:
        aliases = [value, get_name(value, self._names_by_id)]
        if isinstance(value, IdentifiedName):
            aliases += [value.identifier, re.split("[/#]", value.identifier)[-1]]
        return aliases

    @cached_property
    def _names_by_id(self) -> dict[str, str]:
        table = read_names(Path(self.names), self.encoding) if self.names else {}
        return {identifier: names[0] for identifier, names in table.items()}


def format_spelling_hint(query: str, candidates: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that suggests the `candidates` close to `query`."""
    matches = difflib.get_close_matches(query, list(islice(candidates, _MAX_SPELLING_CANDIDATES)))
    return (
        f" Did you mean {' or '.join(map(repr, matches))}?" if matches else " Check its spelling."
    )


def _build_unknown_relation_error(relation: str, known_relations: Iterable[str]) -> GrasameError:
    hint = format_spelling_hint(relation, known_relations)
    return GrasameError(f"No triple has the relation {relation!r}.{hint}")


def _get_relation_key(relation: str) -> str:
    return normalize_relation(relation).casefold()
