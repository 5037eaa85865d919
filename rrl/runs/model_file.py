"""Plain data in an `.npz` file, without pickle. docs/reference.md describes the format."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from rrl.errors import InputError
from rrl.graph import Graph, Label

FORMAT = 1
MAX_BYTES = 4 << 30


def write(file: IO[bytes], state: Mapping[str, Any]) -> None:
    packer = _Packer()
    tree = packer.packed(state)
    labels = [sorted(x, key=repr) if isinstance(x, frozenset) else x for x in packer.labels]
    text = json.dumps({"labels": labels, "state": tree}, separators=(",", ":"))
    members = {"json": np.frombuffer(text.encode(), np.uint8), **packer.arrays}
    header = {"format": np.array(FORMAT), "sha256": _digest(members)}
    np.savez(file, allow_pickle=False, **header, **members)


def read(path: Path) -> dict[str, Any]:
    try:
        members = _members(path)
        digest = members.pop("sha256")
        if not np.array_equal(digest, _digest(members)):
            raise ValueError("its contents do not match their checksum")
        document = json.loads(members["json"].tobytes())
        labels = [frozenset(x) if isinstance(x, list) else x for x in document["labels"]]
        return dict(_unpacked(document["state"], members, labels))
    except InputError:
        raise
    except Exception as error:  # zipfile, numpy and json raise many kinds on a damaged file
        raise InputError(f"{path} is damaged or not a model file: {error}") from error


def _members(path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"{path} is too large: a model file has at most {MAX_BYTES >> 30} GB")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise InputError(f"{path} unpacks to more than its own size, which no model file does")
    with np.load(path, allow_pickle=False) as file:
        if (version := int(file["format"])) != FORMAT:
            raise InputError(
                f"{path} has format {version}, and this release reads format {FORMAT};"
                " upgrade relational-rl"
            )
        return {name: file[name] for name in file.files if name != "format"}


def _digest(members: Mapping[str, Any]) -> Any:
    digest = hashlib.sha256()
    for name, array in sorted(members.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), np.uint8)


class _Packer:
    """Turns a state into JSON values. Every dict becomes a pair that says what it stands for."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.labels: dict[Label, int] = {}

    def packed(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {"table": {key: self.packed(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [self.packed(item) for item in value]
        if isinstance(value, np.ndarray):
            self.arrays[name := f"array{len(self.arrays)}"] = value
            return {"array": name}
        if isinstance(value, Graph):
            labels = self.labels
            vertices = [labels.setdefault(label, len(labels)) for label in value.labels]
            edges = [(u, v, labels.setdefault(label, len(labels))) for u, v, label in value.edges]
            return {"graph": [vertices, edges]}
        return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, arrays: Mapping[str, Any], labels: list[Label]) -> Any:
    match value:
        case list():
            return [_unpacked(item, arrays, labels) for item in value]
        case {"table": table}:
            return {key: _unpacked(item, arrays, labels) for key, item in table.items()}
        case {"array": name}:
            return arrays[name]
        case {"graph": [vertices, edges]}:
            return Graph.unchecked(
                tuple(labels[i] for i in vertices), tuple((u, v, labels[i]) for u, v, i in edges)
            )
    return value
