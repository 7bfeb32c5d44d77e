"""Read the fusions in a user's file: classes that make one map of several, as `forward(deep, skip)` or from a list."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from yoloinject.catalogue.manifest import RENAMED, Manifest, Option, Reads, RowClass
from yoloinject.checkout.files import Files
from yoloinject.checkout.records import read_record
from yoloinject.errors import FailedTrial, Refusal
from yoloinject.probes.messages.in_use import FROZEN_TO_BUFFERS
from yoloinject.probes.messages.own_fusion import OWN_FUSION, Found, FusionCase, FusionRequest, Role
from yoloinject.slots import concat, fuse, fusion, fusion_c2, merge, slot_named, zoom
from yoloinject.slots import sum as adding
from yoloinject.templates import render
from yoloinject.user_modules.fusion_source import OwnFusion
from yoloinject.user_modules.in_use import FIXES, UNTRIED, wrapper_notes
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading, ensure_settings_exist
from yoloinject.user_modules.row_classes.choosing import singled_out

WRAPPER = "_FusionInARow"
USUAL_OUTPUT = 256
# After --slot with one of these, parse_model calls the class itself, in that kind's one way.
FIXED_KINDS = tuple(each.SLOT.name for each in (concat, adding, fuse, merge, zoom))

# Each role, as the wrapper's code and as words.
ROLES: dict[Role, tuple[str, str]] = {
    "first": ("input_channels[0]", "the channels of the first input"),
    "second": ("input_channels[1]", "the channels of the second input"),
    "third": ("input_channels[2]", "the channels of the third input"),
    "list": ("input_channels", "the list of the inputs' channels"),
    "sum": ("sum(input_channels)", "the sum of the inputs' channels"),
    "count": ("len(input_channels)", "the number of inputs"),
}


@dataclass(frozen=True)
class Wrapper:
    """The class that goes around a fusion. parse_model gives it the list of its inputs' channels, then its options."""

    source: OwnFusion
    found: Found

    @property
    def own_name(self) -> str:
        return self.source.name

    @property
    def name(self) -> str:
        return self.own_name + RENAMED if self.source.file.is_stock(self.own_name) else self.own_name

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self.found["strides"])

    @property
    def any_number(self) -> bool:
        return self.found["any_number"]

    @property
    def as_list(self) -> bool:
        return self.found["call"]["as_list"]

    @property
    def required(self) -> list[str]:
        roles = self.found["roles"]
        return [name for name, role in roles.items() if role == "value" and name not in self.source.settings]

    @property
    def options(self) -> dict[str, str | None]:
        """Return the default of each option, as code. The output's channels come first, for parse_model to scale."""
        roles, required, settings = self.found["roles"], self.required, self.source.settings
        output = {name: None if required else "None" for name, role in roles.items() if role == "output"}
        plain = [each for each in self.source.parameters if each.name not in roles and each.value is not ...]
        chosen = {name: repr(value) for name, value in settings.items() if name in roles}
        return (
            output
            | dict.fromkeys(required)
            | chosen
            | {each.name: ast.unparse(each.default) for each in plain if each.default}
        )

    @property
    def parameters(self) -> list[str]:
        return ["input_channels", *(f"{name}={code}" if code else name for name, code in self.options.items())]

    @property
    def arguments(self) -> list[str]:
        supplied = [f"{name}={ROLES[role][0]}" for name, role in self.found["roles"].items() if role in ROLES]
        return [*supplied, *(f"{name}={name}" for name in self.options)]

    @property
    def row(self) -> RowClass:
        found = self.found
        names = self.source.input_names(found["call"])
        reads = Reads(self.strides, tuple(found["channels"]), found["output_stride"], self.any_number, names)
        slot = fusion_c2.SLOT if "output" in found["roles"].values() else fusion.SLOT
        needed = [name for name, default in self.options.items() if default is None]
        values = self.source.trial_values | {name: USUAL_OUTPUT for name in needed if name not in self.required}
        return RowClass(
            self.name, slot.name, reads=reads, tried_with=tuple(f"{name}={values[name]}" for name in needed)
        )


def read(offer: Offer) -> Reading:
    names = [name for name in offer.names if name in offer.file.classes]
    if offer.own.slot and offer.own.slot in FIXED_KINDS:
        return _as_it_is(names, offer.own.slot)
    if wrapped := _wrapped_already(offer):
        return wrapped
    if not offer.own.class_name and (pointed_at := singled_out(offer.file)[0]):
        names = [name for name in names if name in pointed_at]
    sources = [OwnFusion(offer.file, name, offer.own.values) for name in names]
    sources = [each for each in sources if each.proposed_calls or offer.own.slot]
    if not sources:
        return Reading()
    if len(sources) == len(names):
        ensure_settings_exist(offer, [each.name for source in sources for each in source.parameters])
    wrappers, declined = _tried(offer, sources) if offer.trial else ([_guessed(each) for each in sources], {})
    if not wrappers:
        return Reading(declined=declined)
    wrappers.sort(key=lambda each: len(each.strides))  # the key means the first, which should fit a Concat
    accepted = [_accepted(each, is_tried=bool(offer.trial)) for each in wrappers]
    options = {name: Option(f"a parameter of {wrappers[0].name}") for name in wrappers[0].options}
    return Reading(
        accepted,
        declined,
        helpers=[each.own_name for each in wrappers],
        manifest=_manifest(options, needs_choice=len(names) - len(declined) > 1),
        wrapped=[each.own_name for each in wrappers],
        code=render("own_fusions.py", wrapper=WRAPPER, fusions=wrappers, frozen_to_buffers=FROZEN_TO_BUFFERS),
    )


def _wrapped_already(offer: Offer) -> Reading | None:
    """Know a copy of an injected file, which people send along with a checkpoint. Its header has the rows."""
    record = read_record(offer.file.source.path, Files()) if WRAPPER in offer.file.classes else None
    if not record or not record.manifest or offer.own.settings not in ((), record.manifest.settings):
        return None
    rows = [row for row in record.classes if row.name in offer.names and row.slot in READER.kinds]
    if not rows:
        return None
    manifest = _manifest(record.manifest.options, needs_choice=len(rows) > 1)
    return Reading([Accepted(row, "yoloinject has made it one") for row in rows], manifest=manifest)


def _manifest(options: Mapping[str, Option], *, needs_choice: bool) -> Manifest:
    return Manifest(
        "", "", group="fusion", recommend=fusion.SLOT.places, options=dict(options), needs_choice=needs_choice
    )


def _as_it_is(names: list[str], kind: str) -> Reading:
    accepted = [Accepted(RowClass(name, kind), "you said so") for name in names]
    return Reading(accepted, manifest=Manifest("", "", group="fusion", recommend=slot_named(kind).places))


def _tried(offer: Offer, sources: list[OwnFusion]) -> tuple[list[Wrapper], dict[str, Refusal]]:
    """A class that turns out to work on one map goes on to the next reader."""
    assert offer.trial
    answers = offer.trial.ask(OWN_FUSION, FusionRequest(cases=[_case(each) for each in sources]), offer.file.source)
    wrappers, declined = list[Wrapper](), dict[str, Refusal]()
    for source, answer in zip(sources, answers, strict=True):
        subject = f"{offer.file.source.at(offer.file.classes[source.name].lineno)}: {source.name}"
        error = offer.trial.with_own_lines(answer["error"], offer.file.source)
        if answer["found"]:
            wrappers.append(Wrapper(source, answer["found"]))
        elif topic := answer["topic"]:
            declined[source.name] = FailedTrial(f"{subject} {error}", FIXES.get(topic, "Correct the class."))
        elif offer.own.slot or source.is_surely_a_fusion:
            declined[source.name] = FailedTrial(
                f"{subject} does not make one map of 2 to 4 feature maps, in any way that was tried: {error}",
                "Correct the class. `yoloinject new my_fusion --slot fusion` writes one that works.",
            )
    return wrappers, declined


def _case(source: OwnFusion) -> FusionCase:
    return {
        "name": source.name,
        "calls": source.all_calls,
        "roles": source.proposed_roles,
        "values": source.trial_values,
        "doubtful": source.doubtful,
    }


def _guessed(source: OwnFusion) -> Wrapper:
    """With no trial run, take the likeliest way. A class that is told one input's channels needs equal ones."""
    call, roles = source.all_calls[0], source.proposed_roles[0]
    equal = [1] * call["inputs"]
    knows_all = {"list", "sum", "second"} & set(roles.values()) or ("first" not in roles.values() and source.only_joins)
    found = Found(
        call=call,
        roles=roles,
        strides=equal,
        channels=[] if knows_all else equal,
        output_stride=1,
        any_number=len(source.all_calls) > 1,
        in_use=UNTRIED,
    )
    return Wrapper(source, found)


def _accepted(wrapper: Wrapper, *, is_tried: bool) -> Accepted:
    if not is_tried:
        return Accepted(wrapper.row, "its `forward` takes several maps", "which channels and sizes it takes")
    in_use = wrapper.found["in_use"]
    on_copies = ["It changes an input in place. A wrapper gives it copies."] if in_use["changes_input"] else []
    return Accepted(wrapper.row, _evidence(wrapper), notes=[*on_copies, *wrapper_notes(in_use)])


def _evidence(wrapper: Wrapper) -> str:
    found = wrapper.found
    count = f"{len(wrapper.strides)}{' or more' if wrapper.any_number else ''} maps"
    sizes = "of one size" if set(wrapper.strides) == {1} else f"with strides in the ratio {_ratio(found['strides'])}"
    channels = f"channels in the ratio {_ratio(found['channels'])}" if found["channels"] else "any channels"
    words = {role: meaning for role, (_, meaning) in ROLES.items()} | {"output": "the channels of the output"}
    gets = [f"`{name}` gets {words[role]}" for name, role in found["roles"].items() if role in words]
    joins = f"it joins {count} {sizes}, with {'equal channels' if set(found['channels']) == {1} else channels}"
    return "; ".join([joins, *gets])


def _ratio(numbers: list[int]) -> str:
    return ":".join(map(str, numbers))


READER = Reader((fusion.SLOT.name, fusion_c2.SLOT.name, *FIXED_KINDS), read)
