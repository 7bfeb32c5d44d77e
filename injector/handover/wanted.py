"""What a checkpoint or a model yaml says about the injected modules in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoloinject.catalogue.entries import all_entries
from yoloinject.catalogue.losses import LOSSES
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE, STEM
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.handover.pickles import Contents, Instance, Name, items_of, read_checkpoint
from yoloinject.model.document import SECTIONS, inner_key_in
from yoloinject.model.header import OWN_KEY
from yoloinject.model.lookup import load_model
from yoloinject.model.losses import own_choices
from yoloinject.model.needs import needs_in_use
from yoloinject.modules.loss.options import GUARD, KEY


@dataclass(frozen=True)
class Wanted:
    key: str | None  # None for a class of which nothing is known
    classes: tuple[str, ...] = ()  # under the names that the file holds
    source: str | None = None  # as in a module's record; None where the file does not say
    prefix: str | None = None  # None where only the classes' names can tell
    instances: Sequence[Instance] = ()  # in a checkpoint
    slot: str = ""  # of somebody's own file, where a header says
    is_loss: bool = False  # its classes are functions, which the yaml names together with the key
    code: str = ""  # its checksum, the same
    settings: tuple[str, ...] = ()  # from `add --set`, the same
    imports: tuple[str, ...] = ()  # the keys of the modules that it imports, the same

    @property
    def is_stated(self) -> bool:
        """Tell whether the file gives the key. If not, it is only a guess from a class's name."""
        return bool(self.source or self.instances or self.is_loss or not self.classes)


@dataclass(frozen=True)
class StoredModel:
    path: Path
    rows: list[str]  # the modules that its rows name
    wanted: list[Wanted]
    activation: str = ""  # the yaml's own choice for every Conv
    others: list[Name] = field(default_factory=list)  # what a checkpoint takes from the rest of ultralytics.nn


def read_stored(checkout: Checkout, word: str) -> StoredModel:
    return _checkpoint(checkout, Path(word)) if word.lower().endswith(".pt") else _yaml(checkout, word)


def _yaml(checkout: Checkout, word: str) -> StoredModel:
    model = load_model(checkout, word)
    config = model.document.config
    losses = {choice.key for choice in own_choices(config).values()}
    wanted = [
        Wanted(
            need.key,
            need.classes,
            need.source,
            need.prefix,
            slot=need.slot,
            code=need.code,
            settings=need.settings,
            imports=need.imports,
            is_loss=need.key in losses,
        )
        for need in needs_in_use(model)
    ]
    return StoredModel(model.document.path, _classes(config), _completed(checkout, wanted, config))


def open_checkpoint(path: Path) -> tuple[Contents, dict[str, Any]]:
    """Return what a checkpoint holds, and the values of its model's yaml. None of its code is run."""
    if not path.is_file():
        raise Refusal(
            f"there is no file {path}", "Give the path of a checkpoint, such as runs/detect/train/weights/best.pt."
        )
    contents = read_checkpoint(path)
    configs = (items_of(items_of(each.state).get("yaml")) for each in contents.instances)
    if not (config := next(filter(None, configs), None)):
        raise Refusal(f"{shown(path)} holds no ultralytics model", "Give best.pt or last.pt, or the model's yaml.")
    return contents, config


def _checkpoint(checkout: Checkout, path: Path) -> StoredModel:
    contents, config = open_checkpoint(path)
    classes: dict[str, list[str]] = {}
    others = []
    for name in dict.fromkeys(contents.names):
        if (stem := name.module.rpartition(".")[2]).startswith(STEM):
            classes.setdefault(stem.removeprefix(STEM), []).append(name.name)
        elif name.module.startswith("ultralytics.nn."):
            others.append(name)
    sources = {key: str(source) for key, source in items_of(config.get(OWN_KEY)).items()}
    if KEY in config:
        sources[LOSSES] = CATALOGUE
    wanted = [
        Wanted(
            key,
            tuple(names),
            sources.get(key),
            None,
            [each for each in contents.instances if each.of.module.endswith(f".{STEM}{key}")],
        )
        for key, names in classes.items()
    ]
    activation = str(config.get("activation", ""))
    return StoredModel(path, _classes(config), _completed(checkout, wanted, config), activation, others)


def _rows(config: Mapping[str, Any]) -> list[list[Any]]:
    """A checkpoint may hold anything, so what is no row is skipped."""
    sections = [config[name] for name in SECTIONS if isinstance(config.get(name), list)]
    return [row for section in sections for row in section if isinstance(row, list) and len(row) > 3]


def _classes(config: Mapping[str, Any]) -> list[str]:
    """Return the modules that the rows name, without torch's own and those that stand for a top-level key."""
    names = dict.fromkeys(row[2] for row in _rows(config) if isinstance(row[2], str))
    return [name for name in names if "." not in name and name not in (*config, GUARD)]


def _completed(checkout: Checkout, stated: list[Wanted], config: Mapping[str, Any]) -> list[Wanted]:
    """Add what the rows need and the file does not account for."""
    inner = (inner_key_in(list(map(items_of, row[3]))) for row in _rows(config) if isinstance(row[3], list))
    accounted = {name for each in stated for name in each.classes}
    unknown = [name for name in _classes(config) if name not in accounted and not _is_built_here(checkout, name)]
    found = [*stated, *_by_name(checkout, unknown), *(Wanted(key) for key in inner if key)]
    if KEY in config:
        found.append(Wanted(LOSSES, source=CATALOGUE))
    found += [Wanted(each.key, (each.function,), is_loss=True) for each in own_choices(config).values()]
    firsts: dict[object, Wanted] = {}
    for each in found:
        firsts.setdefault(each.key or each.classes, each)
    return list(firsts.values())


def _is_built_here(checkout: Checkout, name: str) -> bool:
    """ultralytics defines CBAM, but its parser has no rule for it."""
    if name in checkout.injected_classes:
        return False
    only_defined = any(row.stock and row.name == name for entry in all_entries() for row in entry.manifest.classes)
    return bool(checkout.parser.main.naming(name) if only_defined else checkout.names.definition(checkout.tasks, name))


def _by_name(checkout: Checkout, names: Sequence[str]) -> Iterator[Wanted]:
    """Yield the module that each class may be of. Only for a class of ultralytics' own is that certain."""
    spellings = [(own, entry) for entry in all_entries() for own in entry.manifest.class_names]
    spellings.sort(key=lambda pair: -len(pair[0]))  # C3k2_SE is no SE with a prefix
    for name in names:
        own, entry = next(((own, entry) for own, entry in spellings if name.endswith(own)), ("", None))
        if name in checkout.injected_classes:
            record = checkout.injected_classes[name][0]
            yield Wanted(record.key, (name,), record.source, record.prefix)
        elif entry:
            is_stock = any(row.stock and row.name == name for row in entry.manifest.classes)
            yield Wanted(entry.key, (name,), CATALOGUE if is_stock else None, name.removesuffix(own))
        else:
            yield Wanted(None, (name,))
