"""`show`: all that the catalogue says of one module or loss."""

import ast
from dataclasses import replace

from yoloinject.api.describing_losses import describe_all_losses, describe_loss, describe_modifier
from yoloinject.api.description import Description, Section, filled, text_section
from yoloinject.catalogue.entries import Entry, find_entry, keys
from yoloinject.catalogue.losses import LOSSES, find_loss, find_modifier
from yoloinject.catalogue.manifest import Option
from yoloinject.catalogue.names import look_up, not_in_catalogue
from yoloinject.checkout.signatures import constructor
from yoloinject.slots import slot_named


def describe(word: str) -> Description:
    if (loss := find_loss(word)) and word.lower() in keys():  # focal is both
        first, second = describe_loss(loss), _describe_module(find_entry(word))
        heading = text_section(f"Also a module, for --module: {second.title}", second.summary)
        return replace(first, sections=[*first.sections, heading, *second.sections])
    if loss:
        return describe_loss(loss)
    if modifier := find_modifier(word):
        return describe_modifier(modifier)
    if word.lower() == LOSSES:
        return describe_all_losses()
    if word.lower() not in keys() and (own := _describe_own(word)):
        return own
    if not (name := look_up(word)):
        raise not_in_catalogue(word, "module or loss")
    page = _describe_module(name.entry)
    return replace(page, sections=filled(text_section("The name that you gave", name.note), *page.sections))


def _describe_own(word: str) -> Description | None:
    from yoloinject.api.describing_own import describe_own  # here, so that a catalogue's key does not pay for it

    return describe_own(word)


def _describe_module(entry: Entry) -> Description:
    manifest, defaults = entry.manifest, _defaults(entry)
    options = [(name + defaults.get(name, ""), _help(option)) for name, option in manifest.all_options.items()]
    commands = [f"yoloinject yaml --base yolo11n --module {entry.key} {policy}" for policy in manifest.recommend[:1]]
    if manifest.neck:
        commands.append(f"yoloinject yaml --base yolo11n --neck {entry.key}")
    if manifest.group == "head":
        commands.insert(0, f"yoloinject yaml --base yolo11n --head {entry.key}")
    limits = list(manifest.limits)
    if manifest.min_opset and not any("opset" in limit for limit in limits):
        limits.append(f"ONNX export needs opset {manifest.min_opset} or later.")
    sections = filled(
        text_section("Paper", manifest.paper, manifest.link),
        text_section("Differences from the paper", *manifest.departures),
        Section("Classes", terms=tuple((row.name, slot_named(row.slot).meaning) for row in manifest.placed)),
        text_section(
            "Blocks with the module inside (those that your ultralytics has)", ", ".join(manifest.variant_names)
        ),
        Section("Options (yaml --set)", terms=tuple(options)),
        text_section("Where to put it", *commands, *manifest.advice),
        text_section("Limits", *limits),
        Section("Other names", terms=tuple(manifest.other_names.items())),
        Section("Similar names of other methods", terms=tuple(manifest.namesakes.items())),
    )
    return Description(entry.key, manifest.title, manifest.summary, sections)


def _defaults(entry: Entry) -> dict[str, str]:
    code = entry.code if entry.path.is_file() else ""  # an entry may only arrange rows
    classes = {node.name: node for node in ast.parse(code).body if isinstance(node, ast.ClassDef)}
    public = [classes[row.name] for row in reversed(entry.manifest.classes) if row.name in classes]
    parameters = [parameter for node in (*classes.values(), *public) for parameter in constructor([node]) or []]
    stated = {name: f"={each.default}" for name, each in entry.manifest.options.items() if each.default is not None}
    return {"where": "=output"} | stated | {each.name: f"={each.value}" for each in parameters if each.value is not ...}


def _help(option: Option) -> str:
    return option.help + (f" ({', '.join(map(str, option.choices))})" if option.choices else "")
