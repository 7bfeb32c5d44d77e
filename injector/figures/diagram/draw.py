"""The work of `yoloinject draw`."""

from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.check.run import check_image_size
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line
from yoloinject.errors import Refusal
from yoloinject.extras import require_extra
from yoloinject.figures.diagram.measuring import Measured, Subject, measure
from yoloinject.figures.files import picture_format, write_picture
from yoloinject.handover.stored_yaml import is_checkpoint, load_yaml_or_checkpoint
from yoloinject.handover.wanted import read_stored
from yoloinject.model.lookup import find_origin

FORMATS = ("svg", "png", "pdf")
LARGEST_FOR_A_PAGE = 10  # inches; on a page of 7, the smallest text then has over 4 points


@dataclass(frozen=True)
class Diagram:
    """A notebook shows it as a picture."""

    path: Path | None  # None if no file was asked for
    verb: str | None  # what was done to the file: create, overwrite or identical
    base: str | None  # the model that the marks compare it with
    new: list[int]  # row numbers
    changed: list[int]
    removed: dict[int, str]  # the modules that only the base has, by its row numbers
    differences: list[str]  # in the whole model, such as `scale s (was n)`
    warnings: list[str]
    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


def draw(checkout: Checkout, python: Path, model: str, *, output: Path | None, base: str | None, imgsz: int) -> Diagram:
    """Draw a model yaml or a checkpoint, with its rows marked against `base`, or against the one in its header."""
    require_extra("figures")
    from yoloinject.figures.diagram.painting import paint
    from yoloinject.figures.saving import without_font

    form = picture_format(output, FORMATS, "diagram") if output else "svg"
    check_image_size(imgsz)
    subject = _subject(checkout, model)
    origin = find_origin(checkout, subject.model)
    compared = [_subject(checkout, base)] if base else [Subject(origin)] if origin else []

    measured, *bases = measure(checkout, python, [subject, *compared], imgsz)
    _ensure_it_ran(measured, model)
    warnings = []
    if base:
        _ensure_it_ran(bases[0], base)
    elif subject.model.base and (not bases or bases[0].error):
        fault = f"does not run ({bases.pop().error})" if bases else "is not here"
        warnings.append(f"No rows are marked, because the base {subject.model.base} {fault}. Name one with --base.")
    if ignored := subject.model.ignored_scale:
        warnings.append(str(ignored))

    network = measured.network(*bases)
    if form != "svg" and (missing := without_font(network.text)):
        warnings.append(
            f"No installed font has the characters {missing}. Install a font with them, or write an .svg file."
        )
    painting = paint(network, {"svg", form})
    if painting.inches > LARGEST_FOR_A_PAGE:
        warnings.append(
            f"The picture is {painting.inches * 2.54:.0f} cm across, so its text will be small on a page. "
            "Give it a landscape page, or cut the .svg into parts."
        )
    return Diagram(
        output,
        write_picture(output, painting.files[form], "diagram") if output else None,
        network.base,
        new=[number for number, node in network.nodes.items() if node.mark == "new"],
        changed=[number for number, node in network.nodes.items() if node.mark == "changed"],
        removed={node.number: node.title for node in network.removed},
        differences=list(network.differences),
        warnings=warnings,
        svg=painting.files["svg"].decode(),
    )


def _subject(checkout: Checkout, word: str) -> Subject:
    path = Path(word)
    if path.suffix.lower() == ".toml":
        command = command_line("yoloinject", "apply", word)
        raise Refusal(f"{word} is a recipe", f"Run `{command}`, and draw the yaml that it writes.")
    return Subject(load_yaml_or_checkpoint(checkout, word), path if is_checkpoint(word) else None)


def _ensure_it_ran(measured: Measured, word: str) -> None:
    if not measured.error:
        return
    checkout, size = measured.graph.checkout, measured.shapes["image"][-1]
    cause = f"{word} does not run on a {size}×{size} image, so its shapes are unknown: {measured.error.rstrip('.')}"
    if any(each.key and each.key not in checkout.records for each in read_stored(checkout, word).wanted):
        raise Refusal(cause, f"Run `{command_line('yoloinject', 'add', word)}` to inject the modules that it needs.")
    coarsest = max(filter(None, measured.graph.known_strides), default=1)
    if size % coarsest:
        raise Refusal(cause, f"Give --imgsz a multiple of {coarsest:g}.")
    if is_checkpoint(word):
        raise Refusal(cause, "Draw the model's yaml instead.")
    raise Refusal(cause, f"Run `{command_line('yoloinject', 'check', word)}`, and correct what it finds.")
