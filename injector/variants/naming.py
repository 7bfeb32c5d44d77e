"""Name a variant's file so that the checkout loads that file, at that scale, as that kind of model."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import SUFFIXES, Model
from yoloinject.variants.policy import STAGE, Place

MAX_STEM = 100


def default_name(
    loader: Loader, base: Model, words: Sequence[str], outdated: Sequence[Sequence[str]] = (), family: str = ""
) -> str:
    """`outdated` are runs of words in the base's name that would not be true of the variant.

    `family` is a word that the variant's new head needs in the name.
    """
    stem = lettered_name(loader, base)
    for run in outdated:
        stem = re.sub(rf"-{re.escape(_slug(run))}(?=-|$)", "", stem)
    tail = _slug(words)
    if len(stem + tail) > MAX_STEM:
        tail = f"{tail[:40]}-{hashlib.sha256(tail.encode()).hexdigest()[:8]}"
    if family not in stem + tail:
        tail += f"-{family}"
    if loader.packaged(loader.without_letter(Path(f"{stem}-{tail}.yaml"))):  # such as yolov8n-rtdetr
        tail += "-variant"
    # To older releases, "dysample" names a SAM model, and a YOLOv5 file that ends in u names another file.
    tail = f"-{tail}"  # the hyphen is a part of the word "-world"
    misleading = loader.family_words(Path(f"{stem}{tail}.yaml")) - loader.family_words(Path(f"{stem}-{family}.yaml"))
    for word in sorted(misleading):
        tail = tail.replace(word, re.sub(r"[a-z]", r"\g<0>-", word, count=1))
    if tail.endswith("u") and re.search("yolov[35]", stem):
        tail += "_"
    return f"{stem}{tail}.yaml"


def lettered_name(loader: Loader, model: Model) -> str:
    """Return yolo11n for yolo11, which builds its first scale."""
    lettered = re.sub(r"\d+", lambda number: number[0] + model.scale, model.name, count=1)
    is_read = loader.scale_letter(Path(f"{lettered}.yaml")) == model.scale
    return lettered if not model.letter and is_read else model.name


def _slug(words: Sequence[str]) -> str:
    text = re.sub(r"(?<=p\d),(?=p\d)", "", "-".join(words).lower())  # P3,P5 must not read as P3-P5
    return re.sub(r"[^a-z0-9_]+", "-", text).strip("-")


def place_words(places: Sequence[Place]) -> list[str]:
    """Return `P4P5` for P4,P5, and `before`, `SPPF` for before:SPPF."""
    words: list[str] = []
    for previous, place in zip([None, *places], places, strict=False):
        if previous and _is_another_stage(previous, place):
            words[-1] += place.words[-1]
        elif place.action == "replace":
            words += place.words
        else:
            words += [place.action, *place.words]
    return words


def _is_another_stage(previous: Place, place: Place) -> bool:
    same_scope = (previous.action, previous.words[:-1]) == (place.action, place.words[:-1])
    return same_scope and bool(STAGE.fullmatch(place.words[-1].lower())) and previous.words[-1][-1].isdigit()


def file_for(loader: Loader, base: Model, named: Path, family: str = "") -> Path:
    """Return where to save a variant so that `model=named` builds it. Refuse a name that would build another."""
    if named.suffix not in SUFFIXES:
        raise Refusal(f"{named} does not end in .yaml, so ultralytics would not take it for a model", "Rename it.")
    example = f"Try -o {default_name(loader, base, ['mine'], family=family)}."
    letter = loader.scale_letter(named)
    if not _builds_same_scale(loader, base, letter):
        raise Refusal(
            f"ultralytics takes the scale from the file name, so {named.name} would build scale {letter or 'none'}, "
            f"not {base.scale or 'that of the base'}",
            example,
        )
    if family and family not in loader.family_words(named):
        raise Refusal(f"`yolo` can train this head only from a file with {family!r} in its name", example)
    ensure_same_kind(loader, replace(base, name=f"{base.name}-{family}") if family else base, named, example)
    if stock := loader.packaged(Path(named.name)) or loader.packaged(loader.without_letter(Path(named.name))):
        raise Refusal(f"{named.name} is a name of the stock {stock[0].name}, and the two would be mixed up", example)
    file = loader.without_letter(named) if loader.needs_letterless_file else named
    opened = loader.opens(named, planned=file)
    if opened != file or file.parent != named.parent:
        raise Refusal(f"given model={named}, this ultralytics would load {opened or 'nothing'} instead", example)
    if hidden := loader.hidden_by(file):
        raise Refusal(f"given model={hidden}, this ultralytics would load {file} and no longer that file", example)
    return file


def _builds_same_scale(loader: Loader, base: Model, letter: str) -> bool:
    if base.document.scales:
        return letter in ("", base.scale)  # with no letter the first scale is built, and the base's is put first
    # Without `scales`, the letter still decides the parser's scale rules.
    has_rule = loader.checkout.parser.has_scale_rule
    return all(has_rule(row.module, letter) == has_rule(row.module, base.letter) for row in base.document.rows)


def ensure_same_kind(loader: Loader, model: Model, named: Path, cure: str) -> None:
    """Refuse a file name under which `yolo` would pick another model class than it does for this model."""
    if words := loader.family_words(named) ^ loader.family_words(Path(f"{model.name}.yaml")):
        raise Refusal(
            f"ultralytics picks the kind of model by {min(words)!r} in the file name, so {named.name} would not be "
            f"loaded as {model.name} is",
            cure,
        )
