"""Reading and validating settings from YAML files, presets and `KEY=VALUE` overrides."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from grasame_dgl.errors import GrasameError
from grasame_dgl.utils.text_file import read_text


class StrictSettings(BaseModel):
    """An immutable pydantic model that rejects unknown keys, NaN and infinity."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class _UniqueKeyLoader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(
                    None, None, f"duplicate key `{key.value}`", key.start_mark
                )
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_config(config: str | Path, presets: Mapping[str, Path] = {}) -> dict[str, Any]:
    """Read a YAML mapping without validating its values.

    Args:
        config: A file path, or a key of `presets`.
        presets: Preset files by name.

    Raises:
        GrasameError: The file is missing, is invalid YAML, or does not contain a mapping.
    """
    path = presets.get(str(config), Path(config))
    if not path.is_file():
        alternatives = f" or a preset ({', '.join(presets)})" if presets else ""
        raise GrasameError(f"Config '{config}' not found. Expected a YAML file{alternatives}.")
    try:
        values = yaml.load(read_text(path), _UniqueKeyLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise GrasameError(f"{path} is not valid YAML: {cause}") from error
    if not isinstance(values, dict | None):
        raise GrasameError(f"{path} must contain one `key: value` per line, such as `epochs: 1`.")
    return values or {}


def parse_overrides(assignments: Iterable[str]) -> dict[str, str | None]:
    """Parse `KEY=VALUE` strings. `null` becomes None; the schema converts all other values.

    Raises:
        GrasameError: An assignment has no `=`.
    """
    overrides: dict[str, str | None] = {}
    for assignment in assignments:
        key, separator, value = map(str.strip, assignment.partition("="))
        if not separator:
            raise GrasameError(f"--set expects KEY=VALUE, such as epochs=1; got {assignment!r}.")
        overrides[key] = None if value == "null" else value
    return overrides


def validate_settings[SchemaT: BaseModel](
    schema: type[SchemaT], values: Mapping[str, object]
) -> SchemaT:
    """Build an instance of `schema` from `values`.

    Raises:
        GrasameError: A key is unknown or a value is invalid. The message names the first one.
    """
    try:
        return schema.model_validate(dict(values))
    except ValidationError as error:
        raise GrasameError(_format_validation_error(schema, error)) from error


def _format_validation_error(schema: type[BaseModel], error: ValidationError) -> str:
    first_error = error.errors()[0]
    location, value = first_error["loc"], first_error["input"]
    if not location:
        return f"Invalid settings: {first_error['msg'].removeprefix('Value error, ')}."
    key = str(location[0])
    if first_error["type"] == "missing":
        return f"Setting `{'.'.join(map(str, location))}` is required."
    if key not in schema.model_fields:
        if similar_keys := difflib.get_close_matches(key, schema.model_fields):
            return f"Unknown setting `{key}`. Did you mean {' or '.join(similar_keys)}?"
        return f"Unknown setting `{key}`. The settings are {', '.join(schema.model_fields)}."
    if key == "precision" and "16" in str(value):
        return f"`precision` cannot be {value}: T5 overflows in fp16. Use bf16 or fp32."
    constraints = ", or ".join(
        details["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        for details in error.errors()
        if details["loc"][:1] == (key,)
    )
    key_path = ".".join(map(str, location)) if first_error["type"] == "extra_forbidden" else key
    return f"Setting `{key_path}` cannot be {value!r:.80}: it should be {constraints}."
