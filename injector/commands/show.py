import ast
from collections.abc import Iterable

import click

from yoloinject.catalogue.entries import Entry, find_entry, owner_of
from yoloinject.catalogue.manifest import Option
from yoloinject.checkout.signatures import constructor
from yoloinject.commands import completion
from yoloinject.slots import slot_named


@click.command("show")
@click.argument("key", shell_complete=completion.catalogue_keys)
def command(key: str) -> None:
    """Describe a module: what it is, its paper, its classes and options, and where to put it.

    A class's name works in place of a key, and so do the names that it goes by elsewhere.
    """
    entry = owner_of(key) or find_entry(key)
    manifest = entry.manifest
    page = click.HelpFormatter(max_width=100)
    page.write_text(f"{click.style(entry.key, bold=True)}: {manifest.title}")
    page.write_text(manifest.summary)

    def paragraphs(title: str, texts: Iterable[str]) -> None:
        if present := list(filter(None, texts)):
            with page.section(title):
                for text in present:
                    page.write_text(text)

    def definitions(title: str, pairs: Iterable[tuple[str, str]]) -> None:
        if present := list(pairs):
            with page.section(title):
                page.write_dl(present)

    paragraphs("Paper", [manifest.paper, manifest.link])
    paragraphs("Departures from the paper", manifest.departures)
    definitions("Classes", ((row.name, slot_named(row.slot).meaning) for row in manifest.classes))
    paragraphs("Host variants, for each host that the checkout has", [", ".join(manifest.variant_names)])
    defaults = _defaults(entry)
    options = manifest.all_options.items()
    definitions(
        "Options (yaml --set)", ((f"{name}{defaults.get(name, '')}", _help(option)) for name, option in options)
    )
    commands = [f"yoloinject yaml --base yolo11n --module {entry.key} {policy}" for policy in manifest.recommend[:1]]
    paragraphs("Where to put it", [*commands, *manifest.advice])
    opset = f"ONNX export needs opset {manifest.min_opset} or later." if manifest.min_opset else ""
    paragraphs("Limits", [*manifest.limits, "" if any("opset" in limit for limit in manifest.limits) else opset])
    definitions("Names used elsewhere", manifest.other_names.items())
    click.echo(page.getvalue(), nl=False)


def _defaults(entry: Entry) -> dict[str, str]:
    classes = {node.name: node for node in ast.parse(entry.code).body if isinstance(node, ast.ClassDef)}
    public = [classes[row.name] for row in reversed(entry.manifest.classes) if row.name in classes]
    parameters = [parameter for node in (*classes.values(), *public) for parameter in constructor([node]) or []]
    return {"where": "=output"} | {each.name: f"={each.value}" for each in parameters if each.value is not ...}


def _help(option: Option) -> str:
    return option.help + (f" ({', '.join(map(str, option.choices))})" if option.choices else "")
