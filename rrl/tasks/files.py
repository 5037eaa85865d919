"""A run's record of its PDDL or RDDL files, by which it finds them from anywhere and notices edits.

`saved["files"]` has each file or folder as the config names it, with its absolute `path` and the
`digests` of its files.
"""

import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path

from rrl.errors import InputError
from rrl.presets import pddl, rddl
from rrl.presets.pddl import SHORTHANDS
from rrl.tables import Table

log = logging.getLogger(__name__)


def recorded(env: Table, saved: Table) -> Table:
    """What to save of the files that a config's `env` names. Those of `saved` must be unchanged."""
    files = {}
    for place in _places(env):
        path = Path(_located(place, saved))
        if not path.exists():  # a name or a number in rddlrepository
            continue
        files[place] = {"path": str(path.absolute()), "digests": _digests(path, saved)}
        _check(place, path, env, saved)
    return {"files": files} if files else {}


def check_unchanged(env: Table, saved: Table) -> None:
    """Refuse a run for which the config's paths, read from this folder, now give other files."""
    for place in _places(env):
        if Path(place).exists():  # a sweep's workers may have files that this machine lacks
            _check(place, Path(place), env, saved)


def warn_if_edited(env: Table, saved: Table) -> None:
    """For a run that only plays, which may well be meant to meet a changed world."""
    for place in dict.fromkeys(_places(env)):
        if (path := Path(_located(place, saved))).exists() and (
            edit := _edit(place, path, env, saved)
        ):
            log.warning("%s since the run began", edit)


def relocated(arguments: Table, saved: Table) -> Table:
    """The environment's arguments, with paths that lead to the run's files from this folder."""
    moved = dict(arguments)
    for name in SHORTHANDS if "files" in saved else ():
        if isinstance(value := arguments.get(name), list):
            moved[name] = [_located(place, saved) for place in value]
        elif isinstance(value, str):
            moved[name] = _located(value, saved)
    return moved


def _places(env: Table) -> Iterator[str]:
    from_files = env["id"] in (pddl.ENV_ID, rddl.ENV_ID)
    for table in [env["train"], *env["test"].values()] if from_files else ():
        for name in SHORTHANDS:
            value = table.get(name, [])
            yield from map(str, value if isinstance(value, list) else [value])


def _located(place: str, saved: Table) -> str:
    """Where the run first found this, unless it has gone from there or is the same from here."""
    record = saved.get("files", {}).get(place)
    if not record or not Path(record["path"]).exists():
        return place
    same = Path(place).exists() and _digests(Path(place), saved) == record["digests"]
    return place if same else str(record["path"])


def _digests(place: Path, saved: Table) -> dict[str, str]:
    if "rddl" in saved:
        paths = sorted(place.glob("[!.]*.[rR][dD][dD][lL]")) if place.is_dir() else [place]
        lines = {p.name: p.read_text("utf-8-sig", "replace").encode() for p in paths}
        return {name: hashlib.sha256(text).hexdigest() for name, text in lines.items()}
    from rrl_envs.pddl.env import files_at
    from rrl_envs.pddl.syntax import Source

    return {path.name: Source.read(path).digest() for path in files_at(place)}


def _check(place: str, path: Path, env: Table, saved: Table) -> None:
    if edit := _edit(place, path, env, saved):
        raise InputError(f"{edit} since the run began; undo that, or train into a new folder")


def _edit(place: str, path: Path, env: Table, saved: Table) -> str | None:
    from rrl_envs.pddl.syntax import Source

    if place in saved.get("files", {}):
        old = saved["files"][place]["digests"]
    elif place == env["train"]["domain"] and "domain" in saved:  # the first runs saved only this
        old = {path.name: Source(saved["domain"], place).digest()}
    else:
        return None
    new = _digests(path, saved)
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            what = "was added" if name not in old else "has changed" if name in new else "has gone"
            return f"{path / name if path.is_dir() else path} {what}"
    return None
