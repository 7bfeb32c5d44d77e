from pathlib import Path
from typing import Any

import click

from yoloinject.api.project import Project
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import report, warn
from yoloinject.errors import Refusal
from yoloinject.figures.heatmap.sources import is_image
from yoloinject.progress import Step

SEVERAL_VALUES = {
    "layer": "Put commas between the layers, as in --layer 16,19,22.",
    "classes": "Put commas between the classes, as in --class 0,1.",
    "titles": "Repeat --title for each model, as in --title A --title B.",
}


@click.command("heatmap")
@click.argument("files", metavar="CHECKPOINT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--source", metavar="IMAGES", multiple=True, required=True, help="An image, a folder or a pattern.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="heatmap.png",
    show_default=True,
    help="The picture: .png, .pdf or .svg.",
)
@click.option(
    "--layer",
    metavar="POSITIONS",
    multiple=True,
    help="The layers to show: P4, neck:P3, SPPF or 9.  [default: the head's inputs]",
)
@click.option(
    "--method",
    type=click.Choice(["layercam", "activation"]),
    default="layercam",
    show_default=True,
    help="layercam shows what raises the detections' scores. activation needs no gradient.",
)
@click.option("--class", "classes", metavar="NAMES", multiple=True, help="Only these classes, by name or number.")
@click.option("--conf", type=float, default=0.25, show_default=True, help="The minimum confidence of a detection.")
@click.option("--imgsz", type=int, help="The image size.  [default: the one that each model was trained at]")
@click.option("--title", "titles", metavar="TEXT", multiple=True, help="A column's title. Give one for each model.")
@click.option("--device", metavar="DEVICE", help="cpu, or a GPU's number.  [default: a GPU, if there is one]")
@target_option
@python_option
def command(
    files: tuple[Path, ...], source: tuple[str, ...], target: Path | None, python: Path, **options: Any
) -> None:
    """Show where trained models look, side by side.

    Each image gets a row: the original, then each model's heat and detections. A picture holds six images, and more
    images go on more pages. A heatmap is no evidence of accuracy: use `compare` for that.

    \b
    Examples:
      yoloinject heatmap base.pt mine.pt --source images/ -o heat.png
      yoloinject heatmap best.pt --source "images/*.jpg" --class person --layer P4
    """
    # A shell turns `--source *.jpg` into many words, and only the first one stays with the option.
    images = [path for path in files if is_image(path)]
    checkpoints = [path for path in files if not is_image(path)]
    _refuse_loose_values(checkpoints, options)
    project = Project(target, python=python, progress=_show)
    for warning in project.heatmap(*checkpoints, source=[*source, *images], **options).warnings:
        warn(warning)


def _refuse_loose_values(checkpoints: list[Path], options: dict[str, Any]) -> None:
    """In `--layer 16 19`, click takes 19 for a checkpoint."""
    loose = [path for path in checkpoints if not path.suffix and not path.exists()]
    cures = [cure for option, cure in SEVERAL_VALUES.items() if options[option]]
    if loose and cures:
        raise Refusal(f"{loose[0]} is not a checkpoint, and an option takes only one word", " ".join(cures))


def _show(step: Step) -> None:
    report(step.verb, step.subject, "yellow" if step.verb == "skip" else "green")
