import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.check.case import Settings
from yoloinject.check.costs import cost_lines
from yoloinject.check.run import CheckedModel
from yoloinject.checkout.locate import import_name
from yoloinject.commands import completion
from yoloinject.commands.advice import our_command, warn_if_shadowed
from yoloinject.commands.options import base_option, json_option, python_option, target_option
from yoloinject.commands.printing import say, warn
from yoloinject.console import shown
from yoloinject.interpreter import imported_copy


@click.command("check")
@click.argument("words", metavar="MODEL...", nargs=-1, required=True, shell_complete=completion.models)
@click.option("--onnx", is_flag=True, help="Also export to ONNX, run the result, and compare it with torch.")
@click.option("--ncnn", is_flag=True, help="Also export to NCNN, run the result, and compare it with torch.")
@click.option("--openvino", is_flag=True, help="Also export to OpenVINO, run the result, and compare it with torch.")
@click.option("--torchscript", is_flag=True, help="Also export to TorchScript, run it, and compare it with torch.")
@base_option("The model to compare strides and cost with.")
@click.option("--imgsz", default=640, show_default=True, help="The image size for the cost and the exports.")
@click.option("--no-cost", is_flag=True, help="Only look for errors.")
@target_option
@python_option
@json_option
def command(
    words: tuple[str, ...],
    onnx: bool,
    ncnn: bool,
    openvino: bool,
    torchscript: bool,
    base: str | None,
    imgsz: int,
    no_cost: bool,
    target: Path | None,
    python: Path,
    as_json: bool,
) -> None:
    """Find what is wrong with any model yaml, and what it costs.

    Each finding is one line with the row, the cause and the fix. Exits with 1 if there is an error.

    \b
    Examples:
      yoloinject check yolo11n-cot.yaml
      yoloinject check mine.yaml --base yolo11n --onnx
    """
    project = Project(target, python=python)
    result = project.check(
        *words,
        onnx=onnx,
        ncnn=ncnn,
        openvino=openvino,
        torchscript=torchscript,
        base=base,
        imgsz=imgsz,
        cost=not no_cost,
    )
    for warning in result.warnings:
        warn(warning)
    if as_json:
        click.echo(json.dumps([_as_json(model) for model in result.models], indent=2))
    else:
        click.echo("\n\n".join("\n".join(_lines(model, result.settings)) for model in result.models))
    warn_if_shadowed(project.package, python)
    if imported_copy(python, import_name(project.package)) != project.package:
        run = our_command("run", project.package, python)
        say(f"Train with `{run} yolo ...`: plain `yolo` does not import this checkout.")
        if any(model.report.gpus > 1 for model in result.models):
            say("Your own script needs `yoloinject run` too: on several GPUs, its workers start in another folder.")
    if not result.ok:
        raise click.exceptions.Exit(1)


def _lines(checked: CheckedModel, settings: Settings) -> Iterator[str]:
    subject, report = checked.subject, checked.report
    file = shown(subject.model.document.path) if subject else checked.word
    if subject:
        scale = f" at scale {subject.model.scale}" if subject.model.document.scales else ""
        yield click.style(f"{subject.model.name}: {file}{scale}", bold=True)
    for finding in report.findings:
        place = f"{file}:{finding.line}" if finding.line else file
        level = click.style("warning", fg="yellow") if finding.warning else click.style("error", fg="red")
        yield f"{place}: {level}: {finding}"
    if report.passed:
        yield f"Passed, on the CPU: {', '.join(report.passed)}."
    for what, why in report.unchecked.items():
        yield f"Not checked: {what} ({why})."
    if report.ok:
        yield "No errors in what was checked." if report.unchecked else "No errors."
    if subject and report.cost:
        yield ""
        yield from cost_lines(subject, report.cost, report.base_cost, settings)


def _as_json(checked: CheckedModel) -> dict[str, object]:
    subject = checked.subject
    return {
        "model": checked.word,
        "file": str(subject.model.document.path) if subject else checked.word,
        "scale": subject.model.scale if subject and subject.model.scale else None,
        "base": subject.base.name if subject and subject.base else None,
        "ok": checked.report.ok,
        **asdict(checked.report),
    }
