"""Put every model through `check` before hours are spent on it."""

from collections.abc import Sequence
from pathlib import Path

from yoloinject.check.examine import Settings, Subject, check_models
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model, find_base
from yoloinject.probes.messages.training import Arguments
from yoloinject.study.arguments import trained_size


def precheck(models: Sequence[Model], arguments: Arguments, checkout: Checkout, python: Path) -> dict[str, list[str]]:
    """Refuse a model with a fault, and return each model's warnings."""
    if not models:
        return {}
    size = trained_size(arguments.get("imgsz", Settings.size))
    settings = Settings(size=size, batch=arguments.get("batch", Settings.batch))
    subjects = [Subject(model, base=find_base(checkout, model)) for model in models]
    names = [model.name for model in models]
    reports = dict(zip(names, check_models(checkout, subjects, python, settings), strict=True))
    if faults := [f"{name}: {finding}" for name, report in reports.items() for finding in report.errors]:
        raise Refusal("\n".join(faults).removesuffix("."), "Fix this, and run the command again.")
    return {name: [str(finding) for finding in report.findings] for name, report in reports.items()}
