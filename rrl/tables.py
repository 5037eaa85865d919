"""Nested tables of settings, as TOML files hold them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from rrl.errors import InputError

Table: TypeAlias = dict[str, Any]

MAX_BYTES = 1 << 20


def read_table(path: str | Path) -> Table:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large for a config: the limit is 1 MB")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def merged(*tables: Mapping[str, Any]) -> Table:
    """A copy in which later tables override earlier ones, key by key at every depth."""
    result: Table = {}
    for table in tables:
        for key, value in table.items():
            if isinstance(value, Mapping):
                below = result.get(key)
                value = merged(below if isinstance(below, dict) else {}, value)
            result[key] = value
    return result


def nested(dotted: Mapping[str, Any]) -> Table:
    """
    >>> nested({"a.b": 1, "a.c": 2})
    {'a': {'b': 1, 'c': 2}}
    """
    tables = []
    for name, value in dotted.items():
        for key in reversed(name.split(".")):
            value = {key: value}
        tables.append(value)
    return merged(*tables)


def flattened(table: Mapping[str, Any], prefix: str = "") -> Table:
    """The reverse of `nested`."""
    result: Table = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            result |= flattened(value, f"{prefix}{key}.")
        else:
            result[prefix + key] = value
    return result
