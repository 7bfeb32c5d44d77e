"""What a recipe needs in the checkout."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry, find_entry, load_folder
from yoloinject.catalogue.losses import find_loss
from yoloinject.catalogue.names import entry_named
from yoloinject.catalogue.spelling import plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import injected_meaning
from yoloinject.errors import Refusal
from yoloinject.model.backbones import TIMM, split_backbone
from yoloinject.plan.adding import injected_entry
from yoloinject.recipes.reading import names_a_module
from yoloinject.user_modules.words import OwnOptions, entry_for, is_path, options_of, split_class
from yoloinject.variants.heads import is_rows_only
from yoloinject.variants.losses import find_losses
from yoloinject.variants.own_necks import load_neck
from yoloinject.variants.recipe import Recipe, Step, blaming
from yoloinject.variants.stock_modules import stock_module


@dataclass(frozen=True)
class Needs:
    recipe: Recipe  # with a key in place of each path
    entries: list[Entry]
    inferred: list[str]  # what was worked out about the user's own files


def find_needs(checkout: Checkout, recipe: Recipe, python: Path, *, run: bool) -> Needs:
    finder = _Finder(checkout, python, run)
    steps = tuple(map(finder.with_keys, recipe.steps))
    return Needs(replace(recipe, steps=steps), list(finder.entries.values()), list(dict.fromkeys(finder.inferred)))


class _Finder:
    def __init__(self, checkout: Checkout, python: Path, run: bool) -> None:
        self.checkout, self.python, self.run = checkout, python, run
        self.entries: dict[str, Entry] = {}
        self.inferred: list[str] = []

    def with_keys(self, step: Step) -> Step:
        def key(name: str, word: str, otherwise: Callable[[str], Entry | None] = entry_named) -> str:
            with blaming(f"step {step.name}, `{name}`"):
                return self._key(word, otherwise)

        def loss(word: str) -> str:
            with blaming(f"step {step.name}, `loss`"):
                return self._loss(word)

        def neck(word: str) -> str:
            with blaming(f"step {step.name}, `neck`"):
                return word if self._is_only_rows(word) else self._key(word, entry_named)

        def head(word: str) -> str:
            if not is_rows_only(word):
                return key("head", word)
            for needed in load_folder(Path(word).resolve()).manifest.needs:
                key("head", needed, find_entry)
            return word

        def backbone(word: str) -> str:
            source, model = split_backbone(word)
            if source == TIMM or not (model or is_path(word) or self._is_own_model(word)):
                key("backbone", source, lambda _: find_entry(TIMM))
                return word
            if is_path(source) or model:
                return key("backbone", source) + (f":{model}" if model else "")
            return word

        inner = {
            name: key("set", text, self._unless_stock) for name, text in step.settings.items() if names_a_module(name)
        }
        return replace(
            step,
            neck=step.neck and neck(step.neck),
            backbone=step.backbone and backbone(step.backbone),
            head=step.head and head(step.head),
            modules=tuple(key("module", word, self._unless_stock) for word in step.modules),
            losses=tuple(map(loss, step.losses)),
            settings={**step.settings, **inner},
        )

    def _key(self, word: str, otherwise: Callable[[str], Entry | None]) -> str:
        """Note the entry that a word needs, and return what `yaml` calls it."""
        checkout = self.checkout
        file, class_name = split_class(word)
        if class_name:
            return self._class_of(self._note(self._own(file)), class_name)
        if is_path(word):
            return self._note(self._own(word)).key
        if meaning := injected_meaning(checkout, word):
            if meaning.key not in self.entries:
                self._note(injected_entry(checkout, meaning.key))
        elif not self._is_noted(word) and (entry := otherwise(word)):
            self._note(entry)
        return word

    def _loss(self, word: str) -> str:
        file, function = split_class(word)
        if function or is_path(word):
            key = self._note(self._own(file)).key
            return f"{key}.{function}" if function else key
        if find_loss(word) or not self._is_noted(word):
            [loss] = find_losses(self.checkout, [word])
            self._key(loss.key, find_entry)
        return word

    def _class_of(self, entry: Entry, name: str) -> str:
        """Return a class's name in the checkout, where it may have a prefix."""
        if name not in entry.manifest.class_names:
            classes = ", ".join(each.name for each in entry.manifest.classes)
            raise Refusal(f"{entry.path.name} gives no class {name}", f"Choose from {classes}.")
        record = self.checkout.records.get(entry.key)
        return record.prefix + name if record else name

    def _is_only_rows(self, word: str) -> bool:
        """A template with no code has no key in the checkout, so it goes on by its path."""
        if not is_path(word):
            return False
        manifest = load_neck(self.checkout, Path(word).resolve()).manifest
        for key in manifest.needs:
            self._key(key, find_entry)
        return not manifest.classes

    def _is_noted(self, word: str) -> bool:
        """A later step may name a file of an earlier step by its key or its class."""
        own = (entry for entry in self.entries.values() if not entry.bundled)
        return any(plain(word) in map(plain, [entry.key, *entry.manifest.class_names]) for entry in own)

    def _is_own_model(self, word: str) -> bool:
        """A backbone may be named by a model of a file that is injected, or that an earlier step names."""
        rows = [row for _, row in self.checkout.injected_classes.values()]
        rows += [row for entry in self.entries.values() for row in entry.manifest.classes]
        return any(plain(word) in map(plain, row.models) for row in rows)

    def _own(self, word: str) -> Entry:
        """A file that was added with --class or --key keeps them, since a recipe cannot say those."""
        path, package = Path(word).resolve(), self.checkout.package
        earlier = [
            each
            for each in self.checkout.records.values()
            if each.original and (package / each.original).resolve() == path
        ]
        entry, inferred = entry_for(
            word, self.checkout, self.python, options_of(earlier[0]) if earlier else OwnOptions(), run=self.run
        )
        if inferred and not earlier:
            self.inferred.append(inferred)
        return entry

    def _unless_stock(self, word: str) -> Entry | None:
        return None if stock_module(self.checkout, word) else entry_named(word)

    def _note(self, entry: Entry) -> Entry:
        known = self.entries.get(entry.key)
        if known and not known.stored and known.path.resolve() != entry.path.resolve():
            raise Refusal(f"two of the recipe's modules have the key {entry.key}", "Rename one of the files.")
        self.entries[entry.key] = entry
        return entry
