"""Read a recipe from its own file, or from the header of a variant."""

import codecs
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.backbones import split_backbone
from yoloinject.model.document import Document
from yoloinject.model.file_names import Loader
from yoloinject.model.header import read_header
from yoloinject.model.lookup import SUFFIXES, Model
from yoloinject.user_modules.words import is_path, split_class
from yoloinject.variants.recipe import Recipe, Step, blaming, parse_recipe

MAX_BYTES = 100_000


def is_recipe(word: str | Path) -> bool:
    return str(word).lower().endswith(".toml")


def names_a_module(setting: str) -> bool:
    return setting.rpartition(".")[2] in ("then", "block")


def is_variant(path: Path) -> bool:
    """Tell whether a file is a model's yaml, whose recipe is in its header."""
    return path.suffix.lower() in SUFFIXES


def load_recipe(checkout: Checkout, path: Path) -> Recipe:
    """Return a recipe in which every step has a name of its own, and every path holds from the current folder."""
    if not path.is_file():
        raise Refusal(f"there is no file {path}", "Give the path of a recipe, such as paper.toml.")
    in_header = is_variant(path)
    with blaming(shown(path)):
        recipe = parse_recipe(_in_header(path) if in_header else _text(path))
        steps = [replace(step, name=step.name or _default_name(step)) for step in recipe.steps]
        [(name, count)] = Counter(step.name for step in steps).most_common(1)
        if count > 1 and not in_header:
            raise Refusal(
                f"{count} steps are called {name}",
                "Give each its own `name`: it is the title of a column in the table.",
            )
    base = recipe.base
    if "/" in base and not base.lower().endswith(SUFFIXES):
        base += ".yaml"
    if not in_header:
        base = _base(checkout, base, path.parent)
    elif not _is_yaml_file(checkout, Path(base)):  # it is written as seen from the folder in which the command ran
        base = _base(checkout, Path(base).name, path.parent)
    return Recipe(base, tuple(_with_paths(step, path.parent) for step in steps))


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"it is larger than {MAX_BYTES:,} bytes", "Give the path of a recipe, such as paper.toml.")
    data = path.read_bytes()
    try:
        return data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig")  # as PowerShell's > saves
    except UnicodeError as error:
        raise Refusal("it is not saved as UTF-8", "Save it again, and choose the encoding UTF-8.") from error


def _in_header(path: Path) -> str:
    document = Document.read(path)
    cure = "To inject what this model needs, give it to `yoloinject add`."
    if not (text := read_header(document.text).recipe):
        raise Refusal("it has no `# recipe:` lines", cure)
    if not any(Model(path.stem, document, letter).is_as_written for letter in ("", *document.scales)):
        raise Refusal("it has been edited, and its recipe would build it without those edits", cure)
    return text


def _default_name(step: Step) -> str:
    source, model = split_backbone(step.backbone or "")
    words = [step.levels, "trim" if step.trim_backbone else "", step.neck, model or source, step.head]
    words += [*step.modules, *step.losses]
    given = [split_class(word)[1] or word for word in words if word]
    names = [Path(word).stem.removesuffix(".yaml") if is_path(word) else word for word in given]
    return "+".join(names) or f"nc{step.nc}"


def _base(checkout: Checkout, word: str, folder: Path) -> str:
    """A yaml's name that is not in the recipe's folder may be a stock one, as yolo11n.yaml is."""
    return _from_here(folder / word) if "/" in word or _is_yaml_file(checkout, folder / word) else word


def _is_yaml_file(checkout: Checkout, path: Path) -> bool:
    """The file may lack the name's scale letter."""
    letterless = path.parent / Loader(checkout).without_letter(Path(path.name))
    return path.suffix.lower() in SUFFIXES and (path.is_file() or letterless.is_file())


def _with_paths(step: Step, folder: Path) -> Step:
    def found(word: str) -> str:
        file, class_name = split_class(word)
        if class_name:
            return f"{found(file)}:{class_name}"
        if not is_path(word, folder):
            return word
        path = _from_here(folder / word)
        return path if is_path(path) else f"./{path}"

    def backbone(word: str) -> str:
        source, _ = split_backbone(word)
        return found(source) + word.removeprefix(source) if (folder / source).exists() else word

    return replace(
        step,
        neck=step.neck and found(step.neck),
        backbone=step.backbone and backbone(step.backbone),
        head=step.head and found(step.head),
        modules=tuple(map(found, step.modules)),
        losses=tuple(map(found, step.losses)),
        settings={name: found(text) if names_a_module(name) else text for name, text in step.settings.items()},
    )


def _from_here(path: Path) -> str:
    return Path(shown(Path(os.path.normpath(path.absolute())))).as_posix()
