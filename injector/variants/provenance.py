"""Write a variant's header: what it was made from, which modules it needs, and the commands that make it again."""

import codecs
import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from yoloinject.catalogue.entries import is_bundled
from yoloinject.catalogue.losses import LOSSES
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.draft import Draft
from yoloinject.model.header import OWN_KEY, WHOLE_HEADER, Need, Written
from yoloinject.model.lookup import Model
from yoloinject.model.losses import own_choices
from yoloinject.model.needs import needs_in_use
from yoloinject.modules.loss.options import KEY
from yoloinject.plan.injected import code_digest
from yoloinject.templates import render
from yoloinject.user_modules.words import options_of
from yoloinject.variants.policy import Place
from yoloinject.variants.recipe import Recipe


@dataclass(frozen=True)
class Origin:
    """How a variant was made."""

    base: str  # as it was typed
    parts: Sequence[str]  # what has been put into that base
    places: Sequence[Place]
    recipe: Recipe
    commands: Sequence[str]  # which write it again, once its modules are injected
    name: str


def modules_used(checkout: Checkout, document: Document) -> list[Need]:
    """Return the injected modules that a model needs, as this checkout has them. Each follows its imports."""
    classes: dict[str, list[str]] = {}
    for row in document.rows:
        if row.module in checkout.injected_classes:
            classes.setdefault(checkout.injected_classes[row.module][0].key, []).append(row.module)
    for key in document.inner_keys:
        if key in checkout.records:
            classes.setdefault(key, [])
    if KEY in document.config and LOSSES in checkout.records:
        classes[LOSSES] = []
    for choice in own_choices(document.config).values():
        if choice.key in checkout.records:
            classes.setdefault(choice.key, []).append(choice.function)
    needs = []
    for key in _with_imports(checkout, list(classes)):
        record = checkout.records[key]
        need = Need(key, record.prefix, record.source, tuple(dict.fromkeys(classes.get(key, ()))))
        if record.manifest:
            own = options_of(record)
            need = replace(
                need, slot=own.slot or "", code=code_digest(record), settings=own.settings, imports=record.imports
            )
        needs.append(need)
    return needs


def _with_imports(checkout: Checkout, keys: Sequence[str], importers: tuple[str, ...] = ()) -> list[str]:
    found = []
    for key in keys:
        if key in checkout.records and key not in importers:
            found += [*_with_imports(checkout, checkout.records[key].imports, (*importers, key)), key]
    return list(dict.fromkeys(found))


def note_own_namesakes(checkout: Checkout, draft: Draft) -> None:
    """Let checkpoints tell that a module is the user's, where its key would pass for the catalogue's."""
    needs = modules_used(checkout, draft.document)
    own = {need.key: need.source for need in needs if need.source != CATALOGUE and is_bundled(need.key)}
    if own and own != draft.document.config.get(OWN_KEY):
        draft.set_key(OWN_KEY, own)


def ensure_same_modules(checkout: Checkout, base: Model) -> None:
    """Refuse a base that was written for other modules than those which its rows would build here."""
    for need in needs_in_use(base):
        record = checkout.records.get(need.key)
        if record and (record.source, record.prefix) == (need.source, need.prefix):
            continue
        origin = "the catalogue" if need.source == CATALOGUE else need.source
        prefix = f", with the prefix {need.prefix}" if need.prefix else ""
        raise Refusal(
            f"{shown(base.document.path)} was written for {need.key} from {origin}{prefix}, and "
            f"{shown(checkout.package)} has {'another' if record else 'no'} {need.key}",
            "Add it as the `# again:` lines in that file do. If you mean to build it with other code, delete its "
            "`# needs:` line.",
        )


def with_header(checkout: Checkout, variant: Model, base: Model, origin: Origin) -> bytes:
    """Return a variant's bytes with its header, which takes the place of its base's."""
    needs = modules_used(checkout, variant.document)
    header = render(
        "header.yaml",
        title=_one_line(f"{base.name} with {' and '.join(origin.parts)}"),
        base=json.dumps(origin.base),
        policy=_one_line(" ".join(map(str, origin.places))),
        needs=[
            json.dumps({name: value for name, value in asdict(need).items() if value or name in ("prefix", "classes")})
            for need in needs
        ],
        written=json.dumps(asdict(Written(origin.name, variant.digest))),
        commands=[
            *(_one_line(_add_command(checkout, need)) for need in needs),
            *map(_one_line, origin.commands),
        ],
        recipe=[_one_line(line) for line in origin.recipe.text.split("\n") if line],
    )
    data = variant.document.data
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    body = WHOLE_HEADER.sub(b"", data.removeprefix(bom))
    return bom + header.replace("\n", variant.document.newline).encode() + body


def yaml_commands(base: Model, typed: str, options: Sequence[str], name: str) -> list[str]:
    """Start with the base's own commands if they still give it. A base that was edited is a file like any other."""
    earlier, start, written = [], typed, base.header.written
    if written and base.is_as_written:
        earlier = [command for command in base.header.again if not command.startswith("yoloinject add ")]
        start = written.name
    if any(command.startswith("yoloinject apply ") for command in earlier):  # which would need the base's file
        return [command_line("yoloinject", "apply", name)]
    overwrites = any(command.endswith(" " + command_line("-o", name)) for command in earlier)
    force = ["--force"] if overwrites else []
    return [*earlier, command_line("yoloinject", "yaml", "--base", start, *options, *force, "-o", name)]


def _add_command(checkout: Checkout, need: Need) -> str:
    if need.source == CATALOGUE:
        return need.add_command()
    record, path = checkout.records[need.key], need.source
    with contextlib.suppress(ValueError):  # a path outside this folder would mean nothing to the file's next reader
        if record.original:
            path = (checkout.package / record.original).resolve().relative_to(Path.cwd().resolve()).as_posix()
    own = options_of(record)
    options = ["--class", own.class_name, "--slot", need.slot] if own.class_name else []
    return need.add_command(f"./{path}", *options)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
