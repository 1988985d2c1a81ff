"""Running a command. Every failure ends in one line, and a status."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from functools import reduce

from refdag._support.signals import KILLED_BY, exiting_on_sigterm
from refdag._support.text import escape_what_cannot_be_printed, printable
from refdag.cli.options import parser_of_commands

# The library's advice names parameters, which are options here.
_AS_OPTIONS = {"scale=False": "--no-scale", "solver='fast'": "--solver fast"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Each is the `run` function of the module of its name."""
    escape_what_cannot_be_printed()
    options = parser_of_commands().parse_args(arguments)
    try:
        with exiting_on_sigterm():  # so that workers are stopped and drafts removed
            importlib.import_module(f"refdag.cli.{options.command}").run(options)
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("refdag: interrupted", file=sys.stderr)
        return KILLED_BY + signal.SIGINT
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:  # noqa: BLE001
        print(
            f"refdag: error: {printable(' '.join(_cause(error).split()))}",
            file=sys.stderr,
        )
        return 1
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError):
        return reduce(
            lambda text, pair: text.replace(*pair), _AS_OPTIONS.items(), str(error)
        )
    if isinstance(error, MemoryError):
        return "there is not enough memory for this. Try fewer rows or columns."
    return f"{type(error).__name__}: {error}"
