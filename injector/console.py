"""What the user sees. Results go to stdout; status lines go to stderr."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

import click


def say(message: str = "") -> None:
    click.echo(message, err=True)


def warn(message: str) -> None:
    say(f"{click.style('Warning:', fg='yellow')} {message}")


def report(verb: str, subject: object, colour: str = "green") -> None:
    """Print one aligned status line, such as `create  nn/modules/injected_se.py`."""
    say(f"{click.style(f'{verb:>9}', fg=colour)}  {subject}")


def table(rows: Iterable[Sequence[object]], headers: Sequence[str], right: Iterable[str] = ()) -> str:
    """Lay out cells exactly as given. `right` names the columns to align as numbers."""
    from tabulate import tabulate

    numeric = set(right)
    alignment = ["right" if header in numeric else "left" for header in headers]
    return tabulate(rows, headers, disable_numparse=True, colalign=alignment)


def shown(path: Path) -> str:
    """Spell a path from the current folder where it lies below it."""
    path = path.absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def command_line(*words: object) -> str:
    """Join words into a command that works as typed in this platform's shell."""
    if os.name != "nt":
        return shlex.join(map(str, words))
    # Unlike subprocess.list2cmdline, this also guards what cmd and PowerShell split on, such as & and commas.
    quoted = [word if re.fullmatch(r"[\w.:=/\\+-]+", word) else f'"{word}"' for word in map(str, words)]
    # PowerShell takes a line that starts with a quote for text unless it has an & in front, which cmd rejects.
    # Both run C:\"Program Files\python.exe".
    return re.sub(r'^"([A-Za-z]:\\|\\\\|\.\\)', r'\1"', " ".join(quoted))
