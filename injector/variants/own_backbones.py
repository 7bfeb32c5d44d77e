"""`--backbone starnet`: a model from one of the user's own files as the backbone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from yoloinject.catalogue.manifest import RowClass
from yoloinject.catalogue.spelling import plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.backbone_faults import RETURN_MAPS, loads_weights, options_for, refusal_of
from yoloinject.model.backbones import TIMM, split_backbone
from yoloinject.probes.messages.backbone import BackboneRequest, Fitted
from yoloinject.probes.messages.own_backbone import OWN_BACKBONE, OwnFitted, Unfit
from yoloinject.user_modules.keys import keys_meant_by
from yoloinject.user_modules.networks import WEIGHT_PARAMETERS
from yoloinject.user_modules.words import is_file, is_path
from yoloinject.variants.backbones import option_value, put_backbone
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import ALL_OTHERS
from yoloinject.variants.timm_backbones import TimmBackbone

HUB = ("hf-hub:", "hf_hub:")  # such a name looks like a path
NORMALIZE = "normalize"  # the one option that is not the model's own
CHOSEN = ("name", "strides", "legacy", NORMALIZE, "options")  # the row's other keys are measured


@dataclass(frozen=True)
class OwnBackbone:
    name: str
    record: Record
    row: RowClass
    model: str

    @property
    def word(self) -> str:
        """Return what a recipe keeps. A model's name alone could be timm's in another checkout."""
        return self.name if self.name == self.record.key else f"{self.record.key}:{self.model}"

    @property
    def option_names(self) -> Collection[str]:
        return ALL_OTHERS

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        put_backbone(
            revision, self.row.name, self.model, self._options(settings), lambda request: self._fit(revision, request)
        )

    def _options(self, settings: Mapping[str, str]) -> dict[str, Any]:
        """The model's own go in a mapping of their own, since `name` and `strides` are common parameters."""
        values = {key: option_value(key, text) for key, text in settings.items()}
        if loading := next((key for key in values if key in WEIGHT_PARAMETERS), None):
            raise loads_weights(loading)
        normalize = values.pop(NORMALIZE, False)
        if not isinstance(normalize, bool):
            raise Refusal(
                f"--set {NORMALIZE}={settings[NORMALIZE]} is not a value of that option", "Give true or false."
            )
        return {key: value for key, value in ((NORMALIZE, normalize), ("options", values)) if value}

    def _fit(self, revision: Revision, request: BackboneRequest) -> Fitted:
        wanted = request["config"]["backbone"][0][3][1]
        if not revision.trials.verify:
            return self._without_a_run(revision, wanted)
        answer = revision.graph.ask(OWN_BACKBONE, request)
        if answer["outcome"] == "unfit":
            raise self._refusal(revision, answer, wanted["strides"])
        revision.notes += self._notes(answer)
        if answer["too_small"]:
            height, width = answer["too_small"]
            revision.warnings.append(
                f"{self.model} fails on small images, such as {height}×{width} pixels. It ran at 256×256, and at "
                "160×672. Keep imgsz at 256 or more, and the short side of a long image at 160 or more."
            )
        if answer["frozen"]:
            revision.warnings.append(
                f"{self.model} freezes {answer['frozen']:,} of its parameters, and ultralytics' trainer unfreezes "
                "them. To keep a tensor fixed, make it a buffer with register_buffer."
            )
        if answer["options"].get("square"):
            revision.warnings.append(
                f"{self.model} takes only square images, so its row pads other images to a square. This makes "
                "validation and prediction slower, and an exported model keeps one image size."
            )
        return answer

    def _without_a_run(self, revision: Revision, wanted: dict[str, Any]) -> Fitted:
        """Take the values of an earlier measurement, if there is one. If not, the row has no channels yet."""
        match revision.earlier_backbone:
            case [list(channels), dict(row)] if all(row.get(key) == wanted.get(key) for key in CHOSEN):
                options = row
            case _:
                channels, options = [], wanted
                revision.notes.append(f"Row 0 is not complete: only a trial run can measure {self.model}.")
        return Fitted(
            outcome="fitted", channels=channels, options=options, has_weights=False, has_smaller_form=False, rows=[]
        )

    def _notes(self, fitted: OwnFitted) -> list[str]:
        others = [each for each in self.row.models if each != self.model]
        notes = [f"The backbone is {self.model}, from {self.record.source}."]
        if others and self.name == self.record.key:
            notes[0] += f" --backbone also takes {', '.join(others)}."
        if fitted["removed"]:
            parts = ", ".join(fitted["options"]["unused"])
            notes.append(
                f"These parts of it never run, so they are left out: {parts} ({fitted['removed']:,} parameters)."
            )
        if fitted["idle"]:
            notes.append(
                f"{fitted['idle']:,} of its parameters got no gradient in a trial run. They stay, and are counted."
            )
        return notes

    def _refusal(self, revision: Revision, answer: Unfit, needed: list[int]) -> Refusal:
        if answer["reason"] != "lacks":
            return refusal_of(self.model, answer)
        strides = [int(word) for word in answer["detail"].split()]
        cause = f"{self.model} has maps at the strides {strides}, and {revision.base.model.name} needs {needed}"
        if options := options_for(strides):
            return Refusal(cause, f"Use {command_line(*options)}. Or make its `forward` return those maps too.")
        return Refusal(cause, RETURN_MAPS if options is None else "Make its `forward` return those maps too.")


def find_backbone(checkout: Checkout, word: str) -> OwnBackbone | TimmBackbone:
    """The user's own files come first. `timm:NAME` always means timm's model."""
    source, model = split_backbone(word)
    if source == TIMM and model:
        return TimmBackbone(model, word)
    return (not word.startswith(HUB) and _own_backbone(checkout, word)) or TimmBackbone(word, word)


def _own_backbone(checkout: Checkout, word: str) -> OwnBackbone | None:
    """Return the user's backbone that a word names: a key, a model of the file, or KEY:MODEL."""
    rows = {record.key: row for record, row in checkout.injected_classes.values() if row.models}
    source, model = split_backbone(word)
    if source in rows or is_path(source):
        key = source if source in rows else _key_of_path(checkout, source, rows)
        namesake = source if source in rows[key].models else ""  # resnet50.py may start with resnet18
        return _chosen(checkout.records[key], rows[key], model or namesake)
    for spell in (str, plain):
        found = [(key, name) for key, row in rows.items() for name in row.models if spell(name) == spell(word)]
        if len({key for key, _ in found}) > 1:
            choices = " or ".join(f"--backbone {key}:{name}" for key, name in found)
            raise Refusal(f"several of your files have a backbone {word}", f"Say which one: {choices}.")
        if found:
            key, name = found[0]
            return _chosen(checkout.records[key], rows[key], name)
    for key, row in rows.items():
        if plain(source) in (plain(key), plain(row.name)):
            return _chosen(checkout.records[key], row, model)
    if rows and TIMM not in checkout.traces:
        names = [*rows, *(name for row in rows.values() for name in row.models)]
        hint = did_you_mean(word, names) or f"Yours are {', '.join(rows)}."
        raise Refusal(f"there is no backbone {word!r}", f"{hint} For a timm model, run `yoloinject add timm` first.")
    return None


def _key_of_path(checkout: Checkout, path: str, rows: Collection[str]) -> str:
    if key := next((key for key in keys_meant_by(path, checkout) if key in rows), None):
        return key
    command = command_line("yoloinject", "add", path, *(["--slot", "backbone"] if is_file(path) else []))
    raise Refusal(f"{path} is not injected in {shown(checkout.package)} as a backbone", f"Run `{command}` first.")


def _chosen(record: Record, row: RowClass, model: str) -> OwnBackbone:
    if model and model not in row.models:
        hint = did_you_mean(model, row.models) or f"It has {', '.join(row.models)}."
        raise Refusal(f"{record.source} has no backbone {model!r}", hint)
    # A class that is called like its file has its own sizes, so the two names must differ in more than letter case.
    name = f"{model}_class" if model.lower() == record.key != model and model != row.models[0] else model
    return OwnBackbone(name or record.key, record, row, model or row.models[0])
