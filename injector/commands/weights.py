import re
import tempfile
from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.commands import completion
from yoloinject.commands.advice import our_command, yolo_command
from yoloinject.commands.options import open_checkout, python_option, target_option
from yoloinject.console import report, say, shown, table, warn
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import Model, load_model
from yoloinject.plan.apply import ensure_writable
from yoloinject.plan.output import ensure_folder, write_output
from yoloinject.variants.naming import ensure_same_kind
from yoloinject.weights.transfer import Job, RowTransfer, Transfer, transfer_weights

HEADERS = ("row", "module", "from", "arrived", "new", "notes")
PARTS_SHOWN = 4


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
    checkout = open_checkout(target, python)
    model = load_model(checkout, variant)
    output = output or Path(f"{model.name}.pt")
    _check_source(checkout, source, python)
    _check_output(checkout, model, source, output)
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(model, source, Path(scratch, "weights.pt"))
        [transfer] = transfer_weights(checkout, [job], python)
        verb = write_output(output, job.output.read_bytes(), force=force)
    click.echo(table(map(_line, transfer.rows), HEADERS, right=("row", "arrived", "new")))
    click.echo(f"\n{transfer.arrived} of {transfer.total} tensors arrived from {shown(source)}.")
    _warn(transfer, model, source)
    report(verb, output)
    train = yolo_command(checkout.package, python, "train", f"model={output}", "data=data.yaml")
    say(f"\nTo train from it, with your own data:\n  {train}")


def _check_source(checkout: Checkout, source: Path, python: Path) -> None:
    if source.suffix.lower() != ".pt":
        raise Refusal(f"--from {source} is not a checkpoint", "Give a .pt file, such as yolo11n.pt.")
    if not source.is_file():
        cure = "Check the path."
        if re.fullmatch(r"(yolo|rtdetr)[\w-]+\.pt", str(source)):
            script = f"from {checkout.package.name} import YOLO; import sys; YOLO(sys.argv[1])"
            fetch = our_command("run", checkout.package, python, "python", "-c", script, source)
            cure = f"yoloinject downloads nothing; ultralytics fetches its own weights with: {fetch}"
        raise Refusal(f"there is no file {source}", cure)


def _check_output(checkout: Checkout, model: Model, source: Path, output: Path) -> None:
    if output.exists() and output.samefile(source):
        raise Refusal(f"{output} is the source, which is never overwritten", "Choose another name with -o.")
    if output.suffix != ".pt" or output.is_dir():
        raise Refusal(f"ultralytics would not take {output} for a checkpoint", "Give -o a file that ends in .pt.")
    ensure_folder(output)
    ensure_same_kind(Loader(checkout), model, output, f"Try -o {model.name}.pt.")
    ensure_writable([Change(output, None, b"")])


def _line(row: RowTransfer) -> tuple[object, ...]:
    origin = "" if row.source is None else str(row.source)
    origin += f" {row.source_module}" if row.source_module not in ("", row.module) else ""
    notes = ["not adjusted"] if row.fault else ["channels reordered"] if row.reordered else []
    if row.new and row.arrived:
        parts = _new_parts(row)
        notes.append(f"new: {', '.join(parts[:PARTS_SHOWN])}{', ...' * (len(parts) > PARTS_SHOWN)}")
    elif row.new or row.source is None:
        notes.append("new")
    return row.index, row.module, origin, len(row.arrived), len(row.new), "; ".join(notes)


def _new_parts(row: RowTransfer) -> list[str]:
    """Name the largest parts of a row in which nothing arrived."""

    def paths(name: str) -> list[str]:
        return [name.rsplit(".", cut)[0] for cut in range(name.count("."), -1, -1)]

    reached = {path for name in row.arrived for path in paths(name)}
    return list(dict.fromkeys(next(path for path in paths(name) if path not in reached) for name in row.new))


def _warn(transfer: Transfer, model: Model, source: Path) -> None:
    for row in transfer.rows:
        if row.fault:
            warn(f"row {row.index} ({row.module}) has its weights, but {row.fault}. Training must put that right.")
    if transfer.loses_most:
        warn(
            f"only {transfer.arrived} of the {transfer.offered} tensors in {shown(source)} have a place in "
            f"{model.name}. If it is of another family, use the weights of {model.base or 'the base model'}."
        )
    if transfer.classes != model.config.get("nc"):
        say(f"The head keeps the source's {transfer.classes} classes. Training takes the count from your data.")
