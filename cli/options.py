"""Options that several commands share, and the inputs that they name."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from grasame_dgl.cli.terminal import ProgressBar

if TYPE_CHECKING:
    from grasame_dgl.data.corpus import Corpus
    from grasame_dgl.data.example import Example
    from grasame_dgl.data.selection import Selection

type CommandFunction = Callable[..., None]
type OptionDecorator = Callable[[CommandFunction], CommandFunction]

PATH_OR_NAME = click.Path(readable=False)
"""The type of a value that may be a path. It stays a string, and the shell completes file names."""

DATA_HELP = "A file, a directory of splits, a name such as webnlg, or a hub id."


def _parse_list(_: click.Context, __: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else value.lower().replace(",", " ").split()


def _parse_settings(
    _: click.Context, __: click.Parameter, assignments: Sequence[str]
) -> Mapping[str, object]:
    from grasame_dgl.utils.config import parse_overrides

    return parse_overrides(assignments)


def make_list_option(flag: str, help_text: str, default: str | None = None) -> OptionDecorator:
    """Return an option whose comma- or space-separated value is passed as a lowercase list."""
    return click.option(
        flag,
        metavar="LIST",
        default=default,
        show_default=True,
        callback=_parse_list,
        help=help_text,
    )


def make_set_option(help_text: str) -> OptionDecorator:
    """Return the repeatable `--set KEY=VALUE` option, which is passed as the dict `settings`."""
    return click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_settings,
        help=help_text,
    )


def combine_options(*options: OptionDecorator) -> OptionDecorator:
    """Return one decorator that adds `options`, which `--help` lists in the given order."""

    def add_options(function: CommandFunction) -> CommandFunction:
        for add_option in reversed(options):
            function = add_option(function)
        return function

    return add_options


def make_training_options(docs_page: str) -> OptionDecorator:
    """Return CONFIG, `--out`, `--set` and `--resume`. `docs_page` lists the settings."""
    return combine_options(
        click.argument("config", required=False, type=PATH_OR_NAME),
        click.option(
            "--out",
            type=PATH_OR_NAME,
            metavar="RUN",
            help="The run directory.  [default: runs/run-N]",
        ),
        make_set_option(f"Override a setting; {docs_page} lists them."),
        click.option("--resume", is_flag=True, help="Resume the interrupted run in --out."),
    )


triples_option = click.option(
    "--triple",
    "triples",
    multiple=True,
    metavar='"H | R | T"',
    help="A triple. Repeat the option to build one graph.",
)
split_option = click.option("--split", help="The split of a directory or dataset.  [default: test]")
encoding_option = click.option(
    "--encoding", help="The files' encoding, if it is not UTF-8, UTF-16 or cp1252."
)
phrases_option = click.option(
    "--phrases",
    type=PATH_OR_NAME,
    metavar="FILE",
    help="Your own sentence for a relation, in lines such as: owns: {head} owns {tail}",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
metrics_option = make_list_option(
    "--metrics", "A subset of bleu,meteor,rouge_l,chrf++.  [default: all]"
)
required_data_option = click.option(
    "--data", required=True, type=PATH_OR_NAME, metavar="DATA", help=DATA_HELP
)
_selection_options = combine_options(
    click.option(
        "--entity",
        "entities",
        multiple=True,
        metavar="NAME",
        help="Select the subgraph around this entity. Repeatable.",
    ),
    click.option(
        "--hops",
        type=click.IntRange(min=1),
        help="The maximum distance from --entity.  [default: 1]",
    ),
    click.option(
        "--keep", multiple=True, metavar="RELATION", help="Use only this relation. Repeatable."
    ),
    click.option(
        "--drop", multiple=True, metavar="RELATION", help="Exclude this relation. Repeatable."
    ),
)
_reading_options = combine_options(
    click.option(
        "--columns",
        metavar="H,R,T",
        help="The head, relation and tail columns of a table, by name; or by number, if it has "
        "no header.",
    ),
    click.option(
        "--wide",
        metavar="COLUMN",
        help="Read each row as a graph about the entity in this column.",
    ),
    click.option(
        "--nodes",
        multiple=True,
        type=PATH_OR_NAME,
        metavar="FILE",
        help="A node table, with the names and properties of an edge list's ids. Repeatable.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option(
        "--names", type=PATH_OR_NAME, metavar="FILE", help="A table of ids and their names."
    ),
    click.option(
        "--literal",
        "literals",
        multiple=True,
        metavar="RELATION",
        help="A relation whose tails are values, not ids; or none. Repeatable.",
    ),
    encoding_option,
)
_READING_FIELDS = ("columns", "wide", "nodes", "sheet", "names", "literals", "encoding")


def add_reading_options(function: CommandFunction) -> CommandFunction:
    """Add the options that control how data is read, and pass them on as one `selection`."""
    return _reading_options(_collect_selection(function, _READING_FIELDS))


def add_selection_options(function: CommandFunction) -> CommandFunction:
    """Like `add_reading_options`, with the options that select subgraphs and relations."""
    function = _collect_selection(function, ("entities", "hops", "keep", "drop", *_READING_FIELDS))
    return _selection_options(_reading_options(function))


def _collect_selection(function: CommandFunction, field_names: Sequence[str]) -> CommandFunction:
    @functools.wraps(function)
    def call_with_selection(**options: Any) -> None:
        from grasame_dgl.data.selection import Selection

        fields = {name: options.pop(name) for name in field_names}
        if fields.get("hops") and not fields["entities"]:
            raise click.UsageError("--hops requires --entity NAME.")
        fields["hops"] = fields.get("hops") or 1
        function(**options, selection=Selection(**fields))

    return call_with_selection


def open_data(data: str, selection: "Selection") -> "Corpus[Example]":
    """Open the corpus that a DATA argument names, showing the progress of any download."""
    from grasame_dgl.data.sources import open_corpus

    return open_corpus(data, selection, ProgressBar())


def open_file_or_triples(
    file: str | None, triples: Sequence[str], selection: "Selection"
) -> "Corpus[Example]":
    """Open FILE, the graph given by the `--triple` options, or piped standard input.

    Raises:
        click.UsageError: Both inputs are given, or neither while standard input is a terminal.
    """
    from grasame_dgl.data.readers.pipe_delimited import parse_triple
    from grasame_dgl.data.sources import open_corpus

    if file and triples:
        raise click.UsageError("Pass FILE or --triple options, not both.")
    if triples:
        graph = [
            parse_triple(text, f"--triple number {number}")
            for number, text in enumerate(triples, 1)
        ]
        return open_corpus([graph], selection)
    if file is None and sys.stdin.isatty():
        raise click.UsageError(
            'No input. Pass FILE, --triple "Madrid | country | Spain", or - for standard input.'
        )
    return open_data(file or "-", selection)
