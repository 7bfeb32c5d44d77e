"""`list`: the catalogue's entries."""

from dataclasses import dataclass

from yoloinject.catalogue.entries import Entry, all_entries
from yoloinject.tables import ShownAsTable, Table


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

    def table(self) -> Table:
        return Table(("key", "group", "summary"), [(each.key, each.group, each.summary) for each in self.modules])


def list_modules(word: str) -> Listing:
    return Listing([_listed(entry) for entry in all_entries() if word.lower() in _searchable(entry)])


def _searchable(entry: Entry) -> str:
    manifest = entry.manifest
    names = [*manifest.class_names, *manifest.other_names]
    return " ".join([entry.key, manifest.title, manifest.summary, manifest.group, manifest.paper, *names]).lower()


def _listed(entry: Entry) -> Listed:
    manifest = entry.manifest
    return Listed(
        key=entry.key,
        title=manifest.title,
        summary=manifest.summary,
        group=manifest.group,
        slot=manifest.classes[0].slot,
        classes=[row.name for row in manifest.classes],
        host_variants=manifest.variant_names,
        options=list(manifest.all_options),
        paper=manifest.paper,
        link=manifest.link,
    )
