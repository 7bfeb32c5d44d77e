"""What `add`, `sync` and `remove` share: how they print a diff, and what they did."""

import contextlib
import io
import sys
from collections.abc import Iterable, Iterator

import click

from yoloinject.api.injecting import Injection
from yoloinject.commands.printing import report, say, warn
from yoloinject.console import shown
from yoloinject.errors import VerificationFailed
from yoloinject.progress import Step

COLOURS = {b"+": "green", b"-": "red", b"@": "cyan"}


def print_diff(lines: Iterable[bytes]) -> None:
    for line in lines:
        if sys.stdout.isatty():
            click.secho(line.decode(errors="replace").rstrip("\r\n"), fg=COLOURS.get(line[:1]))
        else:
            click.echo(line, nl=False)  # as bytes, so that the patch keeps each file's encoding and line ends


def say_what_was_read(step: Step) -> None:
    if step.verb == "read":
        say(step.subject)


@contextlib.contextmanager
def reporting_failures() -> Iterator[None]:
    """A failed verification exits with 1, where other refusals exit with 2."""
    try:
        yield
    except VerificationFailed as failed:
        for failure in failed.failures:
            report("failed", failure, "red")
        say("Verification failed, so nothing was written.")
        raise click.exceptions.Exit(1) from failed


def print_injection(done: Injection, *, count: bool = True) -> None:
    """With `count`, a dry run ends with the number of files."""
    if done.written:
        for change in done.changes:
            report(change.verb, shown(change.path))
    else:
        print_diff(io.BytesIO(done.patch))
    if done.verified:
        report("verified", done.proof)
    elif done.proof:
        say(f"{'The change is written, but not' if done.changes else 'Not'} verified: {done.proof}.")
    for note in done.notes:
        say(note)
    for warning in done.warnings:
        warn(warning)
    if count and not done.written:
        files = "1 file" if len(done.changes) == 1 else f"{len(done.changes)} files"
        say(f"Dry run: {files} would change." if done.changes else "Nothing would change.")
