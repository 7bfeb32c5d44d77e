import shutil
import sys
from pathlib import Path
from typing import Any

import click

from yoloinject.api.project import Project
from yoloinject.commands.options import json_option, python_option, target_option
from yoloinject.commands.printing import report, warn
from yoloinject.console import shown
from yoloinject.extras import require_extra
from yoloinject.progress import Step


@click.command("compare")
@click.argument("words", metavar="[RECIPE] [MODEL]... [KEY=VALUE]...", nargs=-1)
@click.option("--data", required=True, metavar="DATA", help="The data set, as ultralytics takes it.")
@click.option("--seeds", type=int, default=3, show_default=True, help="Runs for each model, at most 100.")
@click.option("--out", type=click.Path(path_type=Path), default="study", show_default=True, help="The study folder.")
@click.option("--from", "source", metavar="FILE.pt", help="Start every model from these weights.")
@click.option(
    "--backbone-weights",
    metavar="download|[NAME=]FILE",
    multiple=True,
    help="Start the new backbones from pretrained weights: timm's, or those in a file.",
)
@click.option("--split", type=click.Choice(["val", "test"]), default="val", help="The split to report.  [default: val]")
@click.option(
    "--ablation",
    type=click.Choice(["cumulative", "single", "leave-one-out"]),
    help="For a recipe: add the steps one by one, try each alone, or leave one out.  [default: cumulative]",
)
@click.option("--base", metavar="MODEL", help="The baseline. compare makes variants of it from the options below.")
@click.option("--levels", metavar="LEVELS", multiple=True, help="The detection levels to try: P2-P5,P2-P4.")
@click.option("--trim-backbone", is_flag=True, help="Also remove the backbone's stage that --levels drops.")
@click.option("--neck", metavar="KEYS", multiple=True, help="The necks to try: bifpn,slim.")
@click.option("--backbone", metavar="NAMES", multiple=True, help="The backbones to try: resnet18,starnet_s1.")
@click.option("--head", metavar="KEYS", multiple=True, help="The heads to try: lscd,dyhead.")
@click.option("--module", metavar="KEYS", multiple=True, help="The modules to try: cot,sa,cot+sa.")
@click.option("--loss", metavar="NAMES", multiple=True, help="The losses to try: ciou,wiou,wiou+slide.")
@click.option(
    "--replace", metavar="POSITIONS", multiple=True, help="The layers that the module replaces in one variant: P4,P5."
)
@click.option("--insert", metavar="POSITIONS", multiple=True, help="Where one variant inserts the module: before:SPPF.")
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="An option for every variant.")
@click.option("--device", metavar="DEVICES", help="One run at a time on each: 0,1, gpu or cpu.  [default: every GPU]")
@click.option("--ray", metavar="ADDRESS", help="Train on a Ray cluster: auto, HOST:PORT or ray://HOST:PORT.")
@json_option
@target_option
@python_option
def command(
    words: tuple[str, ...], settings: tuple[str, ...], as_json: bool, target: Path | None, python: Path, **options: Any
) -> None:
    """Train models over several seeds, and report their differences from the first.

    With a recipe, the models are its base and its steps.
    KEY=VALUE pairs go to ultralytics' trainer, the same for all. Run the command again to finish a study, or to extend
    it with more seeds or models. Repeat --replace or --insert for more variants.

    \b
    Examples:
      yoloinject compare yolo11n.yaml yolo11n-cot.yaml --data data.yaml epochs=100
      yoloinject compare paper.toml --data data.yaml --ablation leave-one-out
      yoloinject compare --base yolo11n --module cot,sa,cot+sa --data data.yaml
      yoloinject compare --base yolo11n --loss ciou,wiou,nwd --data data.yaml
    """
    require_extra("run")
    from yoloinject.study import formats, reports
    from yoloinject.study.arguments import split_words
    from yoloinject.variants.settings import parse_settings

    models, arguments = split_words(words)
    display = _Display()
    project = Project(target, python=python, progress=display.show)
    try:
        comparison = project.compare(*models, set=parse_settings(settings), train=arguments, **options)
    finally:
        display.close()
    if as_json:
        click.echo(reports.as_json(comparison.summary), nl=False)
    else:
        width = shutil.get_terminal_size(fallback=(200, 24)).columns
        click.echo(f"\n{formats.as_terminal(comparison.summary, width, sys.stdout.encoding or 'utf-8')}\n")
    report("report", f"{shown(comparison.page)}, with .md, .tex, .csv and .json beside it")
    if not comparison.ok:
        raise click.exceptions.Exit(1)


class _Display:
    """One line for each step, and in a terminal a bar below them while the runs go on."""

    def __init__(self) -> None:
        self.bar: Any = None

    def show(self, step: Step) -> None:
        from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

        if step.fraction is None:
            with tqdm.external_write_mode(sys.stderr):
                if step.verb == "warning":
                    warn(step.subject)
                else:
                    report(step.verb, step.subject, "red" if step.verb == "failed" else "green")
        elif step.fraction >= 1:
            self.close()
        else:
            if self.bar is None:
                layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} passed, {remaining} left"
                self.bar = tqdm(total=1, bar_format=layout, smoothing=0, miniters=0, leave=False, disable=None)
            self.bar.set_description_str(step.subject, refresh=False)
            self.bar.update(step.fraction - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
