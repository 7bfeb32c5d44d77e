"""What a word means in the catalogue: a key, a class, or a name from papers."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from yoloinject.catalogue.backbone_families import example_backbone
from yoloinject.catalogue.entries import Entry, all_entries, find_entry
from yoloinject.catalogue.losses import LOSSES, find_loss, find_modifier, loss_pages
from yoloinject.catalogue.manifest import HOSTS
from yoloinject.catalogue.spelling import mistyped, plain
from yoloinject.errors import Refusal

OWN_FILE = "add your own file with `yoloinject add FILE.py`"


class Kind(IntEnum):
    """Of two names that a word spells equally well, it means the one that comes first here."""

    KEY = 1
    CLASS = 2
    NAMESAKE = 3  # another method, which is easily taken for the entry
    OTHER_NAME = 4


@dataclass(frozen=True)
class Name:
    spelling: str
    kind: Kind
    entry: Entry
    relation: str = ""  # what the manifest says of a name that is not ours

    @property
    def note(self) -> str:
        return f"{self.spelling}: {self.relation}" if self.relation else ""

    @property
    def class_name(self) -> str | None:
        """Return the one class that is meant, where the name does not stand for the whole entry."""
        if self.kind is Kind.CLASS:
            return self.spelling
        classes = [row.name for row in self.entry.manifest.placed]
        mentioned = [name for name in classes if re.search(rf"\b{name}\b", self.relation)]
        return mentioned[0] if len(mentioned) == 1 < len(classes) else None


def look_up(word: str) -> Name | None:
    """Return the name that a word spells, be it a namesake. Style counts only between two such as Bi_FPN and bifpn."""
    spelt = [name for name in _names() if plain(name.spelling) == plain(word)]
    return min(spelt, key=lambda name: (name.spelling != word, name.kind), default=None)


def resolve(word: str) -> Name | None:
    """Return the name that a word spells, if the catalogue has that very method."""
    name = look_up(word)
    return name if name and name.kind is not Kind.NAMESAKE else None


def entry_named(word: str) -> Entry:
    """Return the entry that a word means, or the one that holds this loss."""
    if name := resolve(word):
        return name.entry
    if find_loss(word) or word.lower() == LOSSES:
        return find_entry(LOSSES)
    raise not_in_catalogue(word)


def not_in_catalogue(word: str, what: str = "module") -> Refusal:
    if nested := _nested(word):
        unit, attention = nested
        return Refusal(
            f"{word} is two modules, {attention} inside {unit}",
            f"Run `yoloinject add {unit} {attention}`, and give `yoloinject yaml` the options "
            f"`--module {unit} --set then={attention}`.",
        )
    if modifier := find_modifier(word):
        return Refusal(
            f"{word} is a modifier of the box losses",
            f"Run `yoloinject add {LOSSES}`. `yoloinject show {modifier}` says how to use it.",
        )
    cause = f"there is no {what} {word!r} in the catalogue"
    if name := look_up(word):
        return Refusal(cause, f"{name.note} Choose {name.entry.key} if that is close enough, or {OWN_FILE}.")
    if example := example_backbone(word):
        return Refusal(
            f"{word} is a whole backbone, and those come from timm",
            "Run `yoloinject add timm`, and give `yoloinject yaml` timm's name for the model, as in "
            f"`--backbone {example}`.",
        )
    if hint := typo_hint(word):
        return Refusal(cause, f"{hint} If {word} is another method, {OWN_FILE}.")
    return Refusal(cause, f"See `yoloinject list`. To use a method that is not there, {OWN_FILE}.")


def typo_hint(word: str) -> str:
    """Return a sentence, with a leading space, that offers the module or loss that was mistyped; or nothing."""
    titles = {name.spelling: name.entry.manifest.title for name in _names() if name.kind is Kind.KEY}
    titles |= {name: page.title for name, page in (loss_pages().modifiers | loss_pages().losses).items()}
    classes = {name.spelling: name.entry.manifest.title for name in _names() if name.kind is Kind.CLASS}
    meant = mistyped(word, titles) or mistyped(word, classes)
    return f" Did you mean {meant} ({(classes | titles)[meant]})?" if meant else ""


def explain_name(word: str) -> str:
    """Say, with a leading space, which entry a class name or a name from papers belongs to; or nothing."""
    if not (name := look_up(word)):
        return ""
    ours = name.class_name or next(iter(name.entry.manifest.class_names), "it")
    return " " + f"{name.note} `yoloinject add {name.entry.key}` supplies {ours}.".lstrip()


def _nested(word: str) -> tuple[str, str] | None:
    """Return the keys of the unit and the attention in a name such as C2f_Faster_EMA."""
    for separator in re.finditer(r"[_\-]", word):
        outer, inner = resolve(word[: separator.start()]), resolve(word[separator.end() :])
        if outer and inner and outer.spelling.partition("_")[0] in HOSTS:
            holds = "then" in outer.entry.manifest.all_options
            if holds and inner.entry.manifest.group == "attention":
                return outer.entry.key, inner.entry.key
    return None


@cache
def _names() -> list[Name]:
    names = []
    for entry in all_entries():
        manifest = entry.manifest
        classes = [*manifest.class_names, *(row.name for row in manifest.stock_blocks)]
        names.append(Name(entry.key, Kind.KEY, entry))
        names += [Name(each, Kind.CLASS, entry) for each in classes]
        names += [Name(each, Kind.NAMESAKE, entry, text) for each, text in manifest.namesakes.items()]
        names += [Name(each, Kind.OTHER_NAME, entry, text) for each, text in manifest.other_names.items()]
    taken = {plain(name.spelling) for name in names}
    for entry in all_entries():  # BRA, as in C2f_BRA
        if entry.manifest.suffix and plain(entry.manifest.suffix) not in taken:
            names.append(Name(entry.manifest.suffix, Kind.OTHER_NAME, entry))
    return names
