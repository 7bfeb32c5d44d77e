from pathlib import Path
from typing import TYPE_CHECKING

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.advice import train_command
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import report, say, warn
from yoloinject.console import shown
from yoloinject.progress import Step

if TYPE_CHECKING:
    from yoloinject.weights.write import Weights

DOWNLOAD = "\0"  # stands for --backbone with no file after it, and is no file's name


@click.command("weights")
@click.argument("variant", metavar="MODEL", shell_complete=completion.models)
@click.option("--from", "source", type=click.Path(path_type=Path), help="The checkpoint that has the weights.")
@click.option(
    "--backbone",
    metavar="[FILE]",
    is_flag=False,
    flag_value=DOWNLOAD,
    help="Give a new backbone its pretrained weights, from a file. With no file, timm downloads its own.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The file to write.  [default: MODEL.pt, here]")
@click.option("--force", is_flag=True, help="Overwrite a different file.")
@target_option
@python_option
def command(
    variant: str,
    source: Path | None,
    backbone: str | None,
    output: Path | None,
    force: bool,
    target: Path | None,
    python: Path,
) -> None:
    """Transfer pretrained weights to a variant.

    ultralytics matches tensors by row number, so it loses all those after an inserted row. This matches the
    layers themselves, and writes an ordinary checkpoint to train from.

    \b
    Examples:
      yoloinject weights yolo11n-sa.yaml --from yolo11n.pt -o yolo11n-sa.pt
      yoloinject weights yolo11n-resnet18.yaml --backbone --from yolo11n.pt
    """
    project = Project(target, python=python, progress=_say_download)
    file_or_flag = True if backbone == DOWNLOAD else backbone or False
    weights = project.weights(variant, source=source, backbone=file_or_flag, output=output, force=force)
    click.echo(weights.table())
    click.echo(f"\n{weights.arrived} of {weights.total} tensors arrived{_origins(weights, source, backbone)}.")
    for warning in weights.warnings:
        warn(warning)
    for note in weights.notes:
        say(note)
    report(weights.verb, weights.path)

    data = "dataset" if weights.task == "classify" else "data.yaml"  # a classifier's data is a folder
    words = (f"model={shown(weights.path)}", f"data={data}", *weights.fair.settings)
    say(f"\nTo train from it, with your own data:\n  {train_command(project.package, python, weights.task, *words)}")
    if weights.fair.reason:
        say(weights.fair.reason)


def _say_download(step: Step) -> None:
    if step.verb == "download":
        report(step.verb, step.subject)


def _origins(weights: "Weights", source: Path | None, backbone: str | None) -> str:
    origin = "timm" if backbone == DOWNLOAD else backbone
    if not source:
        return f" from {origin}"
    if not weights.from_backbone:
        return f" from {shown(source)}"
    return (
        f": {weights.from_backbone} from {origin}, and {weights.arrived - weights.from_backbone} from {shown(source)}"
    )
