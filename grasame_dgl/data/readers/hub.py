"""Parquet files, `datasets` objects, and datasets on the Hugging Face hub."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from grasame_dgl.data.example import Example
from grasame_dgl.data.readers.records import read_records
from grasame_dgl.data.splits import UNSPLIT_NAME, SplitReaders, canonicalize_split_name
from grasame_dgl.errors import GrasameError, import_optional, summarize_error

# The default configuration and the splits of repositories with a loading script. `datasets` does
# not run such scripts, so the hub's Parquet conversion is read instead.
_SCRIPT_REPOSITORIES = {
    "GEM/web_nlg": ("en", ("train", "validation", "test")),
    "webnlg-challenge/web_nlg": ("release_v2.1", ("train", "dev", "test")),
}


def read_parquet(path: Path) -> Iterator[Example]:
    """Yield the graphs of a Parquet file.

    Raises:
        GrasameError: pyarrow is not installed, or the file or a row is invalid.
    """
    parquet = import_optional("pyarrow.parquet", "datasets")
    try:
        batches = parquet.ParquetFile(path).iter_batches()
        yield from _read_rows((row for batch in batches for row in batch.to_pylist()), str(path))
    except (OSError, ValueError) as error:
        raise GrasameError(f"{path} is not a readable Parquet file: {error}") from error


def build_dataset_readers(dataset: Iterable[object], source_name: str) -> SplitReaders[Example]:
    """Return the split readers of a `Dataset` or `DatasetDict`, named `source_name` in errors."""
    if hasattr(dataset, "with_format"):
        dataset = dataset.with_format(None)
    if not isinstance(dataset, Mapping):
        return {UNSPLIT_NAME: partial(_read_rows, dataset, source_name)}
    return {
        canonicalize_split_name(str(split)): partial(_read_rows, rows, f"{source_name}, {split}")
        for split, rows in dataset.items()
    }


def load_saved_dataset(directory: Path) -> SplitReaders[Example]:
    """Return the split readers of a directory written by `save_to_disk`."""
    dataset = import_optional("datasets", "datasets").load_from_disk(str(directory))
    return build_dataset_readers(dataset, str(directory))


def load_hub_dataset(source: str) -> SplitReaders[Example]:
    """Return the split readers of a dataset on the hub.

    Args:
        source: `owner/name`, `owner/name:configuration`, or an `hf://` pattern of Parquet files.

    Raises:
        GrasameError: `datasets` is not installed, or the dataset cannot be loaded.
    """
    load_dataset = import_optional("datasets", "datasets").load_dataset
    repository, _, configuration = source.partition(":")
    try:
        if source.startswith("hf://"):
            dataset = load_dataset("parquet", data_files=source, split="train")
        elif repository in _SCRIPT_REPOSITORIES:
            default_configuration, splits = _SCRIPT_REPOSITORIES[repository]
            configuration = configuration or default_configuration
            root_url = f"hf://datasets/{repository}@refs/convert/parquet/{configuration}"
            data_files = {split: f"{root_url}/{split}/*.parquet" for split in splits}
            dataset = load_dataset("parquet", data_files=data_files)
        else:
            dataset = load_dataset(repository, configuration or None)
        return build_dataset_readers(dataset, source)
    except Exception as error:  # The errors of `datasets` have no common base class.
        raise GrasameError(
            f"{source} is not a file or a directory, and could not be loaded from the Hugging Face "
            f"hub ({summarize_error(error)}). Check the name and the network connection."
        ) from error


def _read_rows(rows: Iterable[object], source_name: str) -> Iterator[Example]:
    return read_records(
        (row, f"{source_name}, row {row_number}") for row_number, row in enumerate(rows, 1)
    )
