"""What the user sees. Results go to stdout; status lines go to stderr."""

import click


def say(message: str = "") -> None:
    click.echo(message, err=True)


def warn(message: str) -> None:
    say(f"{click.style('Warning:', fg='yellow')} {message}")


def report(verb: str, subject: object, colour: str = "green") -> None:
    """Print one aligned status line, such as `create  nn/modules/injected_se.py`."""
    say(f"{click.style(f'{verb:>9}', fg=colour)}  {subject}")
