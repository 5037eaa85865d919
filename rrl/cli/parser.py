"""Argument parsing, and the exit status of a command."""

import argparse
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from rrl.errors import InputError, unknown

Arguments = Sequence[str] | None


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Shows `--exp X`, not `--exp X [X ...]`: the descriptions say where several values fit."""

    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        text = super()._format_args(action, default_metavar)
        return text.split()[0] if action.option_strings and action.nargs == "+" else text


class Parser(argparse.ArgumentParser):
    """Bad flags raise `InputError`, naming the nearest real flag."""

    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(
            f"rrl {name}",
            description=description,
            allow_abbrev=False,
            formatter_class=_Formatter,
        )

    def parse(self, argv: Arguments) -> Any:
        args, left = self.parse_known_args(argv)
        if left and left[0].startswith("--"):
            raise unknown("flag", left[0].partition("=")[0], self._option_string_actions)
        if left:
            raise InputError(f"unexpected argument {left[0]!r}")
        return args

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def command(body: Callable[[Arguments], int | None]) -> Callable[..., int]:
    """Makes `main(argv=None) -> exit status`: 2 for bad input, said in one line; 130 for Ctrl-C."""

    @functools.wraps(body)
    def main(argv: Arguments = None) -> int:
        try:
            status = body(sys.argv[1:] if argv is None else argv) or 0
            sys.stdout.flush()
            return status
        except BrokenPipeError:  # the reader has had enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except InputError as error:
            print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
            return 2
        except KeyboardInterrupt as interrupt:
            print(str(interrupt) or "Interrupted.", file=sys.stderr)
            return 130

    return main
