import itertools
import os
from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.copying import installed_package
from yoloinject.commands import add, init, yaml
from yoloinject.commands.options import python_option
from yoloinject.console import command_line, say, table
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model, stock_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE, MeasuredRow, MeasureRequest

SIZE = 640


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@python_option
@click.pass_context
def command(context: click.Context, folder: Path | None, python: Path) -> None:
    """See it work: init, add and yaml in a new folder, then the stock and the new model side by side.

    It needs no network and no input, and changes nothing outside that folder (default: ./yoloinject-demo).
    """
    stock = stock_model(Checkout(installed_package(python)))
    base = stock.name if stock else "yolo11n"
    names = (Path("yoloinject-demo" + f"-{number}" * (number > 1)) for number in itertools.count(1))
    folder = folder or next(name for name in names if not name.exists())
    if folder.exists() and any(folder.iterdir()):
        raise Refusal(f"{folder} is not empty", "Give the name of a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    start = Path.cwd()
    context.call_on_close(lambda: os.chdir(start))
    click.secho(f"$ {command_line('cd', folder)}", bold=True, err=True)
    os.chdir(folder)

    variant = f"{base}-cot-p4p5.yaml"
    for step, words in ((init, []), (add, ["cot"]), (yaml, ["--base", base, "--replace", "P4,P5"])):
        click.secho(f"\n$ {command_line('yoloinject', step.command.name, *words)}", bold=True, err=True)
        with step.command.make_context(None, [*words, "--python", str(python)], parent=context) as inner:
            step.command.invoke(inner)

    checkout = Checkout(Path("ultralytics", "ultralytics").resolve())
    configs = [load_model(checkout, name).config for name in (base, variant)]
    before, after = run_probe(MEASURE, MeasureRequest(configs=configs, size=SIZE), checkout.package, python)
    say(f"\nBoth models, built and run on a {SIZE}x{SIZE} image:")
    click.echo(_side_by_side(before, after, (base, Path(variant).stem)))
    say(f"\nEverything is in {folder}; the commands above work from there.")


def _side_by_side(before: list[MeasuredRow], after: list[MeasuredRow], names: tuple[str, str]) -> str:
    def cells(layer: MeasuredRow) -> list[str]:
        return [layer["name"], "x".join(map(str, layer["shape"] or [])), f"{layer['parameters']:,}"]

    lines = [
        [str(index), *cells(old), *cells(new), "<- changed" * (old != new)]
        for index, (old, new) in enumerate(zip(before, after, strict=True))
    ]
    totals = [f"{sum(layer['parameters'] for layer in model):,}" for model in (before, after)]
    lines.append(["", "total", "", totals[0], "total", "", totals[1], ""])
    headers = ["row", names[0], "output", "parameters", names[1], "output", "parameters", ""]
    return table(lines, headers, right=("row", "output", "parameters"))
