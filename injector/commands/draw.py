from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.options import base_option, python_option, target_option
from yoloinject.commands.printing import report, warn
from yoloinject.console import shown
from yoloinject.handover.stored_yaml import model_name


@click.command("draw")
@click.argument("model", shell_complete=completion.models)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="The picture: an .svg, .png or .pdf file.  [default: the name of the model or its run, with .svg]",
)
@base_option("Mark the rows that differ from this model.")
@click.option("--imgsz", default=640, show_default=True, help="The image size for the output shapes.")
@target_option
@python_option
def command(model: str, output: Path | None, base: str | None, imgsz: int, target: Path | None, python: Path) -> None:
    """Draw a model's backbone, neck and head, for a paper.

    MODEL is a stock name, a yaml or a checkpoint. Each box has a row's number, module, repeats and output shape.

    \b
    Examples:
      yoloinject draw yolo11n-cot.yaml -o model.svg
      yoloinject draw best.pt --base yolo11n -o model.pdf
    """
    output = output or Path(f"{model_name(model)}.svg")
    diagram = Project(target, python=python).draw(model, output=output, base=base, imgsz=imgsz)
    for warning in diagram.warnings:
        warn(warning)
    if diagram.base:
        counts = f"{len(diagram.new)} new, {len(diagram.changed)} changed and {len(diagram.removed)} removed rows"
        report("compare", f"with {diagram.base}: {counts}")
    if diagram.removed:
        report("compare", "removed: " + ", ".join(f"{number} {module}" for number, module in diagram.removed.items()))
    if diagram.differences:
        report("compare", "whole model: " + ", ".join(diagram.differences))
    report(str(diagram.verb), shown(output))
