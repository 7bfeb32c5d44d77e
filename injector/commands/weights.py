from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.advice import yolo_command
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import report, say, warn
from yoloinject.console import shown


@click.command("weights")
@click.argument("variant", metavar="MODEL", shell_complete=completion.models)
@click.option("--from", "source", required=True, type=click.Path(path_type=Path), help="The checkpoint to take from.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The file to write.  [default: MODEL.pt, here]")
@click.option("--force", is_flag=True, help="Overwrite a different file.")
@target_option
@python_option
def command(variant: str, source: Path, output: Path | None, force: bool, target: Path | None, python: Path) -> None:
    """Carry pretrained weights over to a variant.

    ultralytics matches tensors by row number, so it loses all those behind an inserted row. This matches the
    layers themselves, and writes an ordinary checkpoint to train from.

    \b
    Example:
      yoloinject weights yolo11n-sa.yaml --from yolo11n.pt -o yolo11n-sa.pt
    """
    project = Project(target, python=python)
    weights = project.weights(variant, source=source, output=output, force=force)
    click.echo(weights.table())
    click.echo(f"\n{weights.arrived} of {weights.total} tensors arrived from {shown(source)}.")
    for warning in weights.warnings:
        warn(warning)
    for note in weights.notes:
        say(note)
    report(weights.verb, weights.path)

    data = "dataset" if weights.task == "classify" else "data.yaml"  # a classifier's data is a folder
    words = (f"model={shown(weights.path)}", f"data={data}", *weights.fair.settings)
    say(f"\nTo train from it, with your own data:\n  {yolo_command(project.package, python, 'train', *words)}")
    if weights.fair.reason:
        say(weights.fair.reason)
