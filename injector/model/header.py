"""The comment at the top of a variant, which says what it was made from and what it needs.

It is a stored format: a title, then `# NAME: VALUE` lines. The first release wrote only `base`, `policy` and `again`,
and put a stacked variant's header above its base's.
"""

import contextlib
import re
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import tomli

from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import command_line

FIELD = re.compile(r"^# (base|needs|written|again|recipe): (.*?)\s*$", re.MULTILINE)
WHOLE_HEADER = re.compile(
    rb"^# .*, written by yoloinject\.\r?\n(# (base|policy|needs|written|again|recipe): .*\n)+(\r?\n)?", re.MULTILINE
)

# Checkpoints keep a yaml's keys, and no comments. This one names the user's own files that have a catalogue's key.
OWN_KEY = "injected_from_own_files"

T = TypeVar("T")


@dataclass(frozen=True)
class Need:
    """An injected module that a model was written for. Another module may have the same key and the same classes."""

    key: str
    prefix: str
    source: str  # as in the module's record: "catalogue", or the name of the user's file
    classes: tuple[str, ...]  # as the rows name them; none for a module that only a `then` option or an import names
    slot: str = field(default="", compare=False)  # only for the user's own file
    code: str = field(default="", compare=False)  # the same: a checksum, since two people may each have a gate.py
    settings: tuple[str, ...] = field(default=(), compare=False)  # the same: what `add --set` gave
    imports: tuple[str, ...] = field(default=(), compare=False)  # the same: the injected modules that its file imports

    def add_command(self, path: str = "", *options: str) -> str:
        """Spell the command that injects it again under its key, which checkpoints hold."""
        words = [self.key] if self.source == CATALOGUE else [path or self.source, "--key", self.key, *options]
        for setting in self.settings:
            words += ["--set", setting]
        if self.prefix:
            words += ["--prefix", self.prefix]
        return command_line("yoloinject", "add", *words)


@dataclass(frozen=True)
class Written:
    """The file as it was written, by which to tell whether `again` still gives it."""

    name: str
    digest: str


@dataclass(frozen=True)
class Header:
    base: str | None = None  # a name or a path, as it was typed
    needs: tuple[Need, ...] = ()
    written: Written | None = None
    again: tuple[str, ...] = ()  # the commands that write the file, in order
    recipe: str = ""  # in TOML, from the model that the first variant was made of

    @property
    def first_base(self) -> str | None:
        with contextlib.suppress(tomli.TOMLDecodeError, RecursionError):
            base = tomli.loads(self.recipe).get("base")
            return base if isinstance(base, str) else None
        return None


def read_header(text: str) -> Header:
    """Return what a yaml's header says. To ultralytics it is only a comment, so a damaged line counts as absent."""
    fields = FIELD.findall(text)

    def values(wanted: str, kind: type[T]) -> list[T]:
        found = []
        for name, value in fields:
            if name == wanted:
                with contextlib.suppress(msgspec.MsgspecError, UnicodeError):
                    found.append(msgspec.json.decode(value, type=kind))
        return found

    return Header(
        base=next(iter(values("base", str)), None),
        needs=tuple(values("needs", Need)),
        written=next(iter(values("written", Written)), None),
        again=tuple(value for name, value in fields if name == "again"),
        recipe="\n".join(value for name, value in fields if name == "recipe"),
    )
