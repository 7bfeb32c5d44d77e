"""The error that a user is meant to see."""

from collections.abc import Iterable

import click


class Refusal(click.ClickException):
    """Bad input, or a shape that cannot be handled safely. The message names the cause and the cure."""

    exit_code = 2


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest known words; or nothing if none is near."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    near = [spellings[name] for name in get_close_matches(word.lower(), spellings)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
