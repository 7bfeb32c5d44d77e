import os
from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.commands import completion
from yoloinject.commands.advice import explain_copy, our_command, yolo_command
from yoloinject.commands.injecting import print_diff
from yoloinject.commands.options import open_checkout, python_option, target_option
from yoloinject.commands.output import write_output
from yoloinject.console import report, say, shown, warn
from yoloinject.model.file_names import Loader
from yoloinject.plan.changes import diff_lines
from yoloinject.variants.make import Request, Variant, make_variant, split_modules
from yoloinject.variants.naming import file_for
from yoloinject.variants.settings import parse_settings
from yoloinject.variants.writing import row_text

# ultralytics' own sample data sets, by a word in the head's name.
SAMPLE_DATA = {
    "semantic": "cityscapes8.yaml",
    "depth": "depth8.yaml",
    "segment": "coco8-seg.yaml",
    "pose": "coco8-pose.yaml",
    "obb": "dota8.yaml",
    "classify": "imagenet10",
}


@click.command("yaml")
@click.option(
    "--base",
    required=True,
    metavar="MODEL",
    shell_complete=completion.models,
    help="A stock model's name (yolo11n, yolov8s-seg) or a yaml's path.",
)
@click.option(
    "--module",
    metavar="KEY",
    shell_complete=completion.injected_keys,
    help="An injected module, or several: cot+sa.  [default: the only one]",
)
@click.option(
    "--replace",
    metavar="PLACES",
    multiple=True,
    shell_complete=completion.replace_places,
    help="Rows to put the module in: P4,P5  neck:P4  C2PSA  6  down  up  concat.",
)
@click.option(
    "--insert",
    metavar="PLACES",
    multiple=True,
    shell_complete=completion.insert_places,
    help="Where to add it as a row: before:SPPF  after:P3,P4  before:Detect.",
)
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="An option from `yoloinject show KEY`.")
@click.option("--nc", type=click.IntRange(min=1), help="The number of classes.")
@click.option(
    "-o", "--output", metavar="FILE", help="The file to write, or - for stdout.  [default: a name in this folder]"
)
@click.option("--force", is_flag=True, help="Overwrite a different file.")
@click.option("--dry-run", is_flag=True, help="Print a diff against the base, and write nothing.")
@target_option
@python_option
def command(
    base: str,
    module: str | None,
    replace: tuple[str, ...],
    insert: tuple[str, ...],
    settings: tuple[str, ...],
    nc: int | None,
    output: str | None,
    force: bool,
    dry_run: bool,
    target: Path | None,
    python: Path,
) -> None:
    """Write a variant of a model that uses an injected module.

    With neither --replace nor --insert, the module goes where it recommends. `yoloinject layers MODEL` shows the
    rows to choose from.

    \b
    Examples:
      yoloinject yaml --base yolo11n --replace P4,P5
      yoloinject yaml --base yolov8s --module sa --insert before:SPPF --nc 3
    """
    checkout = open_checkout(target, python)
    modules = split_modules(module or "")
    variant = make_variant(checkout, Request(base, modules, replace, insert, parse_settings(settings), nc), python)
    named = Path(output if output and output != "-" else variant.name)
    file = file_for(Loader(checkout), variant.base, named) if output != "-" else named

    if dry_run:
        document = variant.base.document
        print_diff(diff_lines(document.data, variant.data, os.fsencode(shown(document.path)), os.fsencode(file)))
    elif output == "-":
        click.echo(variant.data, nl=False)
    else:
        verb = write_output(file, variant.data, force=force)
    _describe(variant)
    if not dry_run and output != "-":
        report(verb, file)
        if file != named:
            say(f"This ultralytics finds the file only without its scale letter. Name it {named} all the same.")
        _say_what_next(checkout, variant, named, python)


def _describe(variant: Variant) -> None:
    for row in variant.rows:
        if row.changed:
            was = "" if row.side else f"  (was {row.beside.module})"
            report("insert" if row.side else "replace", f"row {row.index:<3}{row_text(row)}{was}")
    for note in dict.fromkeys(variant.edits.notes):
        say(note)
    for warning in dict.fromkeys(variant.edits.warnings):
        warn(warning)


def _say_what_next(checkout: Checkout, variant: Variant, named: Path, python: Path) -> None:
    package = checkout.package
    explain_copy(package, python)
    loss = " (rows have moved, so ultralytics' own loading would lose most of them)" if variant.edits.inserts else ""
    arguments = (named, "--from", f"{_pretrained_name(checkout, variant)}.pt", "-o", named.with_suffix(".pt"))
    say(f"\nTo start from pretrained weights{loss}:\n  {our_command('weights', package, python, *arguments)}")
    head = variant.rows[-1].module.lower()
    data = next((name for word, name in SAMPLE_DATA.items() if word in head), "coco8.yaml")
    # The first releases take the mode only as a setting.
    mode = "train" if any((package / folder).is_dir() for folder in ("cfg", "yolo/cfg")) else "mode=train"
    train = yolo_command(package, python, mode, f"model={named}", f"data={data}")
    say(f"To train it from scratch, with your own data in place of the sample:\n  {train}")


def _pretrained_name(checkout: Checkout, variant: Variant) -> str:
    """Return the name under which ultralytics publishes the base's weights, if the base is a stock model."""
    base = variant.base
    name = base.name if base.document.path.is_relative_to(checkout.package) else Path(base.base or "PRETRAINED").stem
    return name + "u" * name.startswith(("yolov3", "yolov5"))
