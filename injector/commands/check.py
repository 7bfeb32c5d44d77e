import contextlib
import copy
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from yoloinject.check.costs import cost_lines
from yoloinject.check.examine import Settings, Subject, check_models
from yoloinject.check.findings import Finding, Report
from yoloinject.checkout.checkout import Checkout
from yoloinject.commands import completion
from yoloinject.commands.advice import explain_copy
from yoloinject.commands.options import json_option, open_checkout, python_option, target_option
from yoloinject.console import command_line, say, shown, warn
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import
from yoloinject.model.document import Malformed
from yoloinject.model.lookup import SUFFIXES, Model, load_model


@click.command("check")
@click.argument("words", metavar="MODEL...", nargs=-1, required=True, shell_complete=completion.models)
@click.option("--onnx", is_flag=True, help="Also export to ONNX, and compare in onnxruntime.")
@click.option(
    "--base",
    metavar="MODEL",
    shell_complete=completion.models,
    help="The model to compare strides and cost with.  [default: the one that a variant was written from]",
)
@click.option("--imgsz", default=640, show_default=True, type=click.IntRange(32, 2048), help="The size for the cost.")
@click.option("--no-cost", is_flag=True, help="Look for faults only.")
@target_option
@python_option
@json_option
def command(
    words: tuple[str, ...],
    onnx: bool,
    base: str | None,
    imgsz: int,
    no_cost: bool,
    target: Path | None,
    python: Path,
    as_json: bool,
) -> None:
    """Find what is wrong with any model yaml, and what it costs.

    Each finding is one line with the row, the cause and the cure. Exits with 1 if there is an error.

    \b
    Examples:
      yoloinject check yolo11n-cot.yaml
      yoloinject check mine.yaml --base yolo11n --onnx
    """
    if imgsz % 32:
        raise Refusal(f"--imgsz {imgsz} is no multiple of 32", f"Try {round(imgsz / 32) * 32}.")
    if onnx and not (can_import(python, "onnx") and can_import(python, "onnxruntime")):
        install = command_line(python, "-m", "pip", "install", "onnx", "onnxruntime")
        raise Refusal("--onnx needs onnx and onnxruntime", f"Run: {install}")
    checkout, settings = open_checkout(target, python), Settings(onnx, not no_cost, imgsz)
    baseline = load_model(checkout, base) if base else None
    subjects, reports = {}, {}
    for word in words:
        try:
            subjects[word] = _subject(checkout, word, baseline)
        except Malformed as fault:
            finding = Finding("malformed", fault.fault, fault.cure.rstrip("."), line=fault.line)
            reports[word] = Report([finding], unchecked={"everything else": "the file cannot be read"})
    reports |= zip(subjects, check_models(checkout, list(subjects.values()), python, settings), strict=True)

    ordered = [(word, subjects.get(word), reports[word]) for word in dict.fromkeys(words)]
    if as_json:
        click.echo(json.dumps([_as_json(*each) for each in ordered], indent=2))
    else:
        click.echo("\n\n".join("\n".join(_lines(*each, settings)) for each in ordered))
    if explain_copy(checkout.package, python):
        say("The workers of a training on several GPUs start in another folder, and may import that other copy too.")
    if any(report.errors for report in reports.values()):
        raise click.exceptions.Exit(1)


def _subject(checkout: Checkout, word: str, base: Model | None) -> Subject:
    if word.lower().endswith(".pt"):
        raise Refusal(
            f"{word} is a checkpoint",
            "Training from it builds the yaml stored inside it, whatever you have edited. "
            "Check your yaml, and give that its weights with `yoloinject weights`.",
        )
    model = load_model(checkout, word)
    if not base and model.base:
        base = _recorded_base(checkout, model)
    suffix = Path(word).suffix if word.lower().endswith(SUFFIXES) else ".yaml"
    return Subject(model, Path(word).with_name(model.name + suffix), base and _in_step(base, model))


def _recorded_base(checkout: Checkout, model: Model) -> Model | None:
    for word in (str(model.base), str(model.document.path.parent / Path(str(model.base)).name)):
        with contextlib.suppress(Refusal):
            return load_model(checkout, word)
    warn(f"{model.name} was written from {model.base}, which is not here. Name it with --base to compare the two.")
    return None


def _in_step(base: Model, model: Model) -> Model:
    """Give the base the model's scale and class count, so that only the rows account for a difference in cost."""
    document = copy.copy(base.document)
    document.config = document.config | ({"nc": model.config["nc"]} if "nc" in model.config else {})
    if model.scale == base.scale or model.scale not in document.scales:
        return Model(base.name, document, base.letter)
    return Model(f"{base.name} at scale {model.scale}", document, model.scale)


def _lines(word: str, subject: Subject | None, report: Report, settings: Settings) -> list[str]:
    file, lines = shown(subject.model.document.path) if subject else word, []
    if subject:
        scale = f" at scale {subject.model.scale}" if subject.model.document.scales else ""
        lines.append(click.style(f"{subject.model.name}: {file}{scale}", bold=True))
    for finding in report.findings:
        level = click.style("warning", fg="yellow") if finding.warning else click.style("error", fg="red")
        lines.append(f"{file}{f':{finding.line}' if finding.line else ''}: {level}: {finding}")
    if report.passed:
        lines.append(f"Passed, on the CPU: {', '.join(report.passed)}.")
    lines += [f"Not checked: {what} ({why})." for what, why in report.unchecked.items()]
    if not report.errors:
        lines.append(f"No errors{' in what was checked' * bool(report.unchecked)}.")
    if subject and report.cost:
        lines += ["", *cost_lines(subject, report.cost, report.base_cost, settings)]
    return lines


def _as_json(word: str, subject: Subject | None, report: Report) -> dict[str, Any]:
    return {
        "model": word,
        "file": str(subject.model.document.path) if subject else word,
        "scale": (subject and subject.model.scale) or None,
        "base": subject and subject.base and subject.base.name,
        "ok": not report.errors,
        **asdict(report),
    }
