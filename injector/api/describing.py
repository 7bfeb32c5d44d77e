"""`show`: all that the catalogue says of one entry."""

import ast
from dataclasses import dataclass

from yoloinject.catalogue.entries import Entry, find_entry, owner_of
from yoloinject.catalogue.manifest import Option
from yoloinject.checkout.signatures import constructor
from yoloinject.slots import slot_named
from yoloinject.tables import ShownAsTable, Table


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: tuple[str, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()  # each with what it means


@dataclass(frozen=True)
class Description(ShownAsTable):
    key: str
    title: str
    summary: str
    sections: list[Section]

    def table(self) -> Table:
        rows = [("Summary", self.summary)]
        for section in self.sections:
            texts = [*section.paragraphs, *(f"{term}: {meaning}" for term, meaning in section.terms)]
            rows += [(section.title if number == 0 else "", text) for number, text in enumerate(texts)]
        return Table((self.key, self.title), rows)


def describe(word: str) -> Description:
    entry = owner_of(word) or find_entry(word)
    manifest, defaults = entry.manifest, _defaults(entry)
    options = [(name + defaults.get(name, ""), _help(option)) for name, option in manifest.all_options.items()]
    commands = [f"yoloinject yaml --base yolo11n --module {entry.key} {policy}" for policy in manifest.recommend[:1]]
    limits = list(manifest.limits)
    if manifest.min_opset and not any("opset" in limit for limit in limits):
        limits.append(f"ONNX export needs opset {manifest.min_opset} or later.")
    sections = [
        _text("Paper", manifest.paper, manifest.link),
        _text("Departures from the paper", *manifest.departures),
        Section("Classes", terms=tuple((row.name, slot_named(row.slot).meaning) for row in manifest.classes)),
        _text("Host variants, for each host that the checkout has", ", ".join(manifest.variant_names)),
        Section("Options (yaml --set)", terms=tuple(options)),
        _text("Where to put it", *commands, *manifest.advice),
        _text("Limits", *limits),
        Section("Names used elsewhere", terms=tuple(manifest.other_names.items())),
    ]
    filled = [section for section in sections if section.paragraphs or section.terms]
    return Description(entry.key, manifest.title, manifest.summary, filled)


def _text(title: str, *paragraphs: str) -> Section:
    return Section(title, tuple(filter(None, paragraphs)))


def _defaults(entry: Entry) -> dict[str, str]:
    classes = {node.name: node for node in ast.parse(entry.code).body if isinstance(node, ast.ClassDef)}
    public = [classes[row.name] for row in reversed(entry.manifest.classes) if row.name in classes]
    parameters = [parameter for node in (*classes.values(), *public) for parameter in constructor([node]) or []]
    return {"where": "=output"} | {each.name: f"={each.value}" for each in parameters if each.value is not ...}


def _help(option: Option) -> str:
    return option.help + (f" ({', '.join(map(str, option.choices))})" if option.choices else "")
