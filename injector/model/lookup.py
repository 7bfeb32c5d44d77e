"""Find the model that a name or a path means. Stock models are read from the checkout, never bundled."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import Document
from yoloinject.model.file_names import SCALE_LETTERS, Loader
from yoloinject.model.header import Header, Need, read_header

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Model:
    name: str  # as the user asked for it, without a suffix: yolo11n, though the file is yolo11.yaml
    document: Document
    letter: str  # the scale that the name asks for, if it does

    @property
    def scale(self) -> str:
        """Return the scale that ultralytics builds. It ignores a `scale:` key."""
        return self.letter or next(iter(self.document.scales), "")

    @property
    def config(self) -> dict[str, Any]:
        """Return the values in the form that a probe builds from."""
        values: dict[str, Any] = json.loads(json.dumps(self.document.config, default=str, skipkeys=True))
        return values | {"scale": self.scale}

    @property
    def digest(self) -> str:
        """Return a short checksum of what ultralytics builds: comments and layout do not count."""
        return hashlib.sha256(json.dumps(self.config, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def header(self) -> Header:
        return read_header(self.document.text)

    @property
    def is_as_written(self) -> bool:
        """Tell whether this is a variant whose values nobody has edited."""
        written = self.header.written
        return written is not None and written.digest == self.digest

    @property
    def base(self) -> str | None:
        """Return the name or path of the model that this one was generated from, if it was."""
        return self.header.base

    @property
    def needs(self) -> tuple[Need, ...]:
        """Return the injected modules that this model was written for, as far as its header says."""
        return self.header.needs

    @property
    def ignored_scale(self) -> Refusal | None:
        """Return what is wrong if the file has a `scale:` key and ultralytics would build another scale."""
        stated = self.document.config.get("scale")
        if not self.document.scales or not stated or stated == self.scale:
            return None
        return Refusal(
            f"`scale: {stated}` is ignored: ultralytics goes by the file's name, and builds scale {self.scale}",
            f"Put the letter in the name, as in yolo11{stated}-mine.yaml, or delete the key.",
        )


def load_model(checkout: Checkout, word: str) -> Model:
    named = Path(word if word.lower().endswith(SUFFIXES) else f"{word}.yaml")
    loader = Loader(checkout)
    letterless = named.parent / loader.without_letter(Path(named.name))
    path = next(filter(Path.is_file, (named, letterless)), None)
    # A bare name means the checkout's own model, even if an edited copy lies in this folder.
    if not path or (word == named.stem and loader.packaged(path)):
        path, named = _stock_file(loader, named, word)
    model = Model(named.stem, Document.read(path), loader.scale_letter(named))
    if model.document.scales and model.scale not in model.document.scales:
        scales = ", ".join(model.document.scales)
        raise Refusal(
            f"the name {named.name} asks for scale {model.scale}, but {shown(path)} has only {scales}",
            "Use one of those letters.",
        )
    return model


def find_base(checkout: Checkout, model: Model) -> Model | None:
    """Return the model that a variant was written from. If that is gone, the one that its recipe starts from."""
    return find_named(checkout, model, model.base) or find_named(checkout, model, model.header.first_base)


def find_named(checkout: Checkout, variant: Model, named: str | None) -> Model | None:
    """Return a model that a variant's header names: where it says, or else beside the variant."""
    if not named:
        return None
    beside = variant.document.path.parent / PureWindowsPath(named).name  # it splits at both kinds of slash
    for word in (named, str(beside)):
        with contextlib.suppress(Refusal, OSError, ValueError):
            base = load_model(checkout, word)
            if base.document.data != variant.document.data:  # the variant may have been saved over its base
                return base
    return None


def ancestors(checkout: Checkout, model: Model) -> list[Model]:
    """Return a variant's base, that model's base and so on, as far as they can be found."""
    found: list[Model] = []
    while base := find_base(checkout, found[-1] if found else model):
        if any(base.document.data == each.document.data for each in (model, *found)):
            break
        found.append(base)
    return found


def find_origin(checkout: Checkout, model: Model) -> Model | None:
    """Return the model that the first of a stack of variants was written from: usually a stock one."""
    start = find_named(checkout, model, model.header.first_base)  # the files in between may have been overwritten
    family = [start, *ancestors(checkout, start)] if start else ancestors(checkout, model)
    return family[-1] if family else None


def stock_model(checkout: Checkout, holding: str = "") -> Model | None:
    """Return a small detector of the checkout's own, if it has one; by choice, one with a row of this block."""
    loader, first = Loader(checkout), None
    for name in ("yolo11n", "yolov11n", "yolov8n", "yolov5n", "yolov10n", "yolo12n"):
        with contextlib.suppress(Refusal):
            path, named = _stock_file(loader, Path(f"{name}.yaml"), name)
            model = Model(name, Document.read(path), loader.scale_letter(named))
            if not holding or any(row.module == holding for row in model.document.rows):
                return model
            first = first or model
    return first


def model_names(loader: Loader) -> list[str]:
    """Return the names of the checkout's models, with each usual scale letter where the file has none."""
    stems = [path.stem for path in loader.yamls if "models" in path.relative_to(loader.checkout.package).parts]
    number = re.compile(r"^(yolo\w*?\d+|yoloe-v?\d+)(?=-|$)")
    return sorted({number.sub(rf"\g<1>{letter}", stem) for stem in stems for letter in SCALE_LETTERS})


def _stock_file(loader: Loader, named: Path, word: str) -> tuple[Path, Path]:
    """Return a stock model's file, and its name in the checkout's own letter case."""
    if named.parent != Path():
        raise Refusal(f"there is no file {named}", "Give a model's path, or a stock name such as yolo11n.")
    name = re.sub(r"^(yolov[35].*)u\.", r"\1.", named.name.lower())  # the weights are called yolov5nu
    for spelling in (name, loader.without_letter(Path(name)).name):
        found = [path for path in loader.yamls if path.name.lower() == spelling]
        if len(found) > 1:
            raise Refusal(f"{word} is ambiguous: it could be {' or '.join(map(shown, found))}", "Give the path.")
        if found:
            return found[0], Path(found[0].name if spelling == name else name)
    package = shown(loader.checkout.package)
    if not (names := model_names(loader)):
        raise Refusal(f"{package} ships no model yamls", "Give the model as a path: --base PATH.")
    raise Refusal(
        f"there is no model {word!r} in {package} (ultralytics {loader.checkout.version}), and no such yaml file",
        did_you_mean(named.stem, names) or f"Give a path, or a name such as {names[-1]}.",
    )
