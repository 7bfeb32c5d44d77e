import sys
from importlib.util import find_spec
from pathlib import Path

import click

from yoloinject.commands.options import json_option, open_checkout, python_option, target_option
from yoloinject.console import command_line, report, shown
from yoloinject.errors import Refusal

MAX_SEEDS = 100
EXTRAS = {"run": ("matplotlib", "scipy", "tqdm"), "ray": ("ray",)}


@click.command("compare")
@click.argument("words", metavar="[MODEL]... [KEY=VALUE]...", nargs=-1)
@click.option("--data", required=True, metavar="DATA", help="The data set, as ultralytics takes it.")
@click.option("--seeds", type=click.IntRange(1, MAX_SEEDS), default=3, show_default=True, help="Runs for each model.")
@click.option("--out", type=click.Path(path_type=Path), default="study", show_default=True, help="The study folder.")
@click.option("--from", "weights", metavar="FILE.pt", help="Start every model from these weights.")
@click.option("--split", type=click.Choice(["val", "test"]), default="val", help="The split to report.  [default: val]")
@click.option("--base", metavar="MODEL", help="Sweep: the baseline, and the model that the variants start from.")
@click.option("--module", "modules", metavar="KEYS", multiple=True, help="Sweep: the modules to try: cot,sa,cot+sa.")
@click.option("--replace", metavar="PLACES", multiple=True, help="Sweep: one placement, as `yaml` takes it. Repeat it.")
@click.option("--insert", metavar="PLACES", multiple=True, help="Sweep: likewise.")
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Sweep: an option for every variant.")
@click.option("--device", metavar="DEVICES", help="One run at a time on each: 0,1.  [default: every GPU, else cpu]")
@click.option("--ray", metavar="ADDRESS", help="Train on a Ray cluster: auto, HOST:PORT or ray://HOST:PORT.")
@json_option
@target_option
@python_option
def command(
    words: tuple[str, ...],
    data: str,
    seeds: int,
    out: Path,
    weights: str | None,
    split: str,
    base: str | None,
    modules: tuple[str, ...],
    replace: tuple[str, ...],
    insert: tuple[str, ...],
    settings: tuple[str, ...],
    device: str | None,
    ray: str | None,
    as_json: bool,
    target: Path | None,
    python: Path,
) -> None:
    """Train models over several seeds, and report their differences from the first.

    KEY=VALUE pairs go to ultralytics' trainer, the same for all. Run the command again to finish a study, or to extend
    it with more seeds or models.

    \b
    Examples:
      yoloinject compare yolo11n.yaml yolo11n-cot.yaml --data data.yaml epochs=100
      yoloinject compare --base yolo11n --module cot,sa,cot+sa --data data.yaml
    """
    _require_extra("run")
    if ray:
        _require_extra("ray")
    from yoloinject.study import formats, reports
    from yoloinject.study.arguments import split_words
    from yoloinject.study.conduct import Design, conduct
    from yoloinject.study.lineup import Sweep, line_up
    from yoloinject.variants.settings import parse_settings

    names, arguments = split_words(words)
    checkout = open_checkout(target, python)
    models = line_up(checkout, names, Sweep(base, modules, replace, insert, parse_settings(settings)), python)
    design = Design(models, data, seeds, split, arguments, weights, device, ray)
    summary, page = conduct(design, out, checkout, python)
    click.echo(reports.as_json(summary) if as_json else f"\n{formats.as_terminal(summary)}\n", nl=not as_json)
    report("report", f"{shown(page)}, with .md, .tex, .csv and .json beside it")
    if summary.failures:
        raise click.exceptions.Exit(1)


def _require_extra(extra: str) -> None:
    if missing := [name for name in EXTRAS[extra] if not find_spec(name)]:
        raise Refusal(
            f"this needs {', '.join(missing)}",
            f'In the yoloinject source folder, run `pip install ".[{extra}]"`; '
            f"or run `{command_line(sys.executable, '-m', 'pip', 'install', *missing)}`.",
        )
