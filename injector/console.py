"""Spell paths and commands for the user, in messages and in the files that we write."""

import os
import re
import shlex
from pathlib import Path


def shown(path: Path) -> str:
    """Spell a path from the current folder where it lies below it."""
    path = path.absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def printable(text: str) -> str:
    """Spell out line breaks and terminal codes, which no format could hold as text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def command_line(*words: object) -> str:
    """Join words into a command that works as typed in this platform's shell."""
    if os.name != "nt":
        return shlex.join(map(str, words))
    # Unlike subprocess.list2cmdline, this also guards what cmd and PowerShell split on, such as & and commas.
    quoted = [word if re.fullmatch(r"[\w.:=/\\+-]+", word) else f'"{word}"' for word in map(str, words)]
    # PowerShell takes a line that starts with a quote for text unless it has an & in front, which cmd rejects.
    # Both run C:\"Program Files\python.exe".
    return re.sub(r'^"([A-Za-z]:\\|\\\\|\.\\)', r'\1"', " ".join(quoted))
