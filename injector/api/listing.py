"""`list`: the catalogue's modules and losses."""

import re
from dataclasses import dataclass

from yoloinject.catalogue.backbone_families import example_backbone
from yoloinject.catalogue.entries import Entry, all_entries
from yoloinject.catalogue.losses import find_loss, find_modifier, kind_of, loss_names, loss_pages
from yoloinject.catalogue.spelling import plain
from yoloinject.model.backbones import TIMM
from yoloinject.modules.loss.options import accepted_options, modifiers_of
from yoloinject.tables import ShownAsTable, Table

LEVELS_SUMMARY = "The levels at which the head works: P2 for small objects, P6 for large ones, or fewer."


@dataclass(frozen=True)
class Listed:
    key: str
    title: str
    summary: str
    group: str
    slot: str
    classes: list[str]
    host_variants: list[str]
    options: list[str]
    paper: str
    link: str


@dataclass(frozen=True)
class Listing(ShownAsTable):
    modules: list[Listed]
    losses: list[Listed]  # their group is "box" or "cls"
    levels: str = ""  # what --levels does, if the word asks about that

    def table(self) -> Table:
        rows = [(each.key, each.group, each.summary) for each in (*self.modules, *self.losses)]
        return Table(("key", "group", "summary"), rows)


def list_modules(word: str) -> Listing:
    implied = TIMM if example_backbone(word) else None
    entries = [entry for entry in all_entries() if _mentions(word, _texts(entry)) or entry.key == implied]
    asks_levels = re.match(r"p[1-7]", plain(word)) or _mentions(word, [f"--levels {LEVELS_SUMMARY}"])
    losses = [_listed_loss(name) for name in _losses_for(word)]
    return Listing([_listed(entry) for entry in entries], losses, LEVELS_SUMMARY if asks_levels else "")


def _losses_for(word: str) -> list[str]:
    """Return the loss that a word spells and those that mention it; failing that, those that take it as a modifier."""
    spelt = find_loss(word)
    names = [name for name in loss_names() if _mentions(word, _loss_texts(name)) or (spelt and spelt.name == name)]
    return names or [name for name in loss_names() if find_modifier(word) in modifiers_of(name)]


def _mentions(word: str, texts: list[str]) -> bool:
    """Hyphens and spaces do not count, but a match that spans them must start a word: "the map" is no EMA."""
    for text in texts:
        pieces = re.split(r"[\s_\-]+", text)
        if word.lower() in text.lower():
            return True
        if any(plain("".join(pieces[start:])).startswith(plain(word)) for start in range(len(pieces))):
            return True
    return False


def _texts(entry: Entry) -> list[str]:
    manifest = entry.manifest
    names = [*manifest.class_names, *(row.name for row in manifest.stock_blocks)]
    names += [*manifest.other_names, *manifest.namesakes]
    return [entry.key, manifest.title, manifest.summary, manifest.group, manifest.paper, *names]


def _loss_texts(name: str) -> list[str]:
    page = loss_pages().losses[name]
    group = "box losses" if kind_of(name) == "box" else "cls class losses"
    return [name, page.title, page.summary, group, page.paper, *page.names]


def _listed(entry: Entry) -> Listed:
    manifest = entry.manifest
    return Listed(
        key=entry.key,
        title=manifest.title,
        summary=manifest.summary,
        group=manifest.group,
        slot=manifest.placed[0].slot if manifest.placed else manifest.group,
        classes=[row.name for row in manifest.placed],
        host_variants=manifest.variant_names,
        options=list(manifest.all_options),
        paper=manifest.paper,
        link=manifest.link,
    )


def _listed_loss(name: str) -> Listed:
    page = loss_pages().losses[name]
    return Listed(
        key=name,
        title=page.title,
        summary=page.summary,
        group=kind_of(name),
        slot="loss",
        classes=[],
        host_variants=[],
        options=accepted_options(name),
        paper=page.paper,
        link=page.link,
    )
