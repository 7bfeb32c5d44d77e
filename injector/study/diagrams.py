"""A diagram of each model, for the report. Whatever goes wrong here, the report is still written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import reason_of
from yoloinject.figures.diagram.measuring import Subject, measure
from yoloinject.figures.diagram.painting import paint
from yoloinject.handover.stored_yaml import stored_model
from yoloinject.probes.messages.training import BuiltModel
from yoloinject.study.folder import Study


@dataclass(frozen=True)
class Diagrams:
    drawn: dict[str, str] = field(default_factory=dict)  # SVG, by the model's name
    failed: dict[str, str] = field(default_factory=dict)  # the reason, by the model's name


def draw_models(
    study: Study, models: Mapping[str, BuiltModel], size: int, checkout: Checkout, python: Path
) -> Diagrams:
    """Draw the models with the study's classes and image size. The rows are marked against the first one's."""
    try:
        subjects = [Subject(stored_model(name, study.yaml_file(name), each["config"])) for name, each in models.items()]
        measured = measure(checkout, python, subjects, size)
    except Exception as error:
        return Diagrams(failed=dict.fromkeys(models, reason_of(error)))

    diagrams, baseline = Diagrams(), measured[0]
    for name, model in zip(models, measured, strict=True):
        if model.error:
            diagrams.failed[name] = model.error
            continue
        try:
            network = model.network(None if model is baseline or baseline.error else baseline)
            diagrams.drawn[name] = paint(network, ["svg"]).files["svg"].decode()
        except Exception as error:
            diagrams.failed[name] = reason_of(error)
    return diagrams
