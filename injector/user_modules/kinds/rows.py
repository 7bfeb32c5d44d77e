"""Classes that go into one row, read one map and give one. The source proposes calls, and a trial run decides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec

from yoloinject.catalogue.manifest import Hosting, Manifest, Option, RowClass
from yoloinject.checkout.signatures import Parameter, meanings
from yoloinject.checkout.source import Splice
from yoloinject.console import command_line, shown
from yoloinject.errors import FailedTrial, Refusal
from yoloinject.probes.messages.row_classes import MAP, ROW_CLASSES, Failure, RowsRequest
from yoloinject.slots import slot_named
from yoloinject.slots._own_values import pinned_names
from yoloinject.user_modules.in_use import FIXES, wrapper_notes
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading
from yoloinject.user_modules.repairs import channels_parameter
from yoloinject.user_modules.row_classes.choosing import are_versions, singled_out, with_its_blocks
from yoloinject.user_modules.row_classes.proposal import POOLING, Choice, Proposal, proposal_for, roles_of
from yoloinject.user_modules.row_classes.wrappers import is_called_directly, wrapper, wrapper_parameters

MOST_CLASSES = 40
MOST_IN_BLOCKS = 6  # each such class adds seven blocks, which are all verified
TOO_MANY_FOR_BLOCKS = (
    "These classes go into no blocks such as C3k2, since they are many. For that, add one with --class."
)


def read(offer: Offer) -> Reading:
    names, hint = _meant(offer)
    proposals, declined = list[Proposal](), dict[str, Refusal]()
    for name in names:
        is_companion = offer.own.class_name not in (None, name)
        try:
            kind = None if is_companion else offer.own.slot
            proposals.append(proposal_for(offer.file, name, kind, offer.own.values))
        except Refusal as refusal:
            declined[name] = refusal
    _check_settings(offer, proposals)

    choices, failed = _choices(offer, proposals)
    declined |= failed
    others = [name for name in offer.names if name in offer.file.classes and name not in names]
    if not choices or offer.own.class_name in declined:
        if hint and others and declined:
            cure = f"To add another of its classes, name it with --class: {', '.join(others)}."
            declined[others[0]] = Refusal(f"{hint} names only {', '.join(names)}", cure)
        return Reading(declined=declined)
    return _reading(offer, choices, declined)


def _meant(offer: Offer) -> tuple[list[str], str]:
    """Return the classes to try, and the hint in the file that has singled them out, if any."""
    file, wanted = offer.file, offer.own.class_name
    if wanted:
        return with_its_blocks(file, wanted) if wanted in file.classes else [], ""
    pointed_at, hint = singled_out(file)
    names = [name for name in pointed_at or offer.names if name in file.classes and name not in offer.claimed]
    if len(names) > MOST_CLASSES:
        cause = f"{shown(file.source.path)} has {len(names)} classes that could go into a model"
        raise Refusal(cause, f"Choose one with --class: {', '.join(names)}.")
    return names, hint


def _check_settings(offer: Offer, proposals: Sequence[Proposal]) -> None:
    unknown = [name for name in offer.own.values if not any(name in each.settings for each in proposals)]
    if unknown and proposals:
        known = ", ".join(dict.fromkeys(parameter.name for each in proposals for parameter in each.parameters))
        cause = f"no class that is added from {shown(offer.file.source.path)} has the parameter `{unknown[0]}`"
        raise Refusal(cause, f"--set can give {known}." if known else "Leave out --set.")


def _choices(offer: Offer, proposals: Sequence[Proposal]) -> tuple[list[Choice], dict[str, Refusal]]:
    outcomes = {}
    if offer.trial and proposals:
        request = RowsRequest(candidates=[each.candidate for each in proposals])
        outcomes = offer.trial.ask(ROW_CLASSES, request, offer.file.source)
    earlier = {row.name: row for row in offer.earlier.classes} if offer.earlier else {}
    choices, failed = [], dict[str, Refusal]()
    for proposal in proposals:
        outcome = outcomes.get(proposal.name)
        if outcome and outcome["failure"]:
            failed[proposal.name] = _failed(offer, proposal, outcome["failure"])
            continue
        choice = Choice(proposal, outcome["found"] if outcome else None, earlier.get(proposal.name))
        if refusal := choice.contradiction:
            failed[proposal.name] = refusal
        else:
            choices.append(_with_own_kernel(offer, choice) or choice)
    return choices, failed


def _with_own_kernel(offer: Offer, choice: Choice) -> Choice | None:
    """Stride 2 is tried with a kernel of 3. A class that fails so may only need the kernel for which it pads."""
    kernel = meanings(choice.proposal.parameters).get("k")
    if not (offer.trial and kernel and choice.row.strides == (1,)) or choice.row.parent:
        return None
    if kernel.value in (3, ...) or kernel.name in choice.way.values:
        return None
    way = replace(choice.way, values={**choice.way.values, kernel.name: kernel.value})
    proposal = replace(choice.proposal, ways=[way])
    outcomes = offer.trial.ask(ROW_CLASSES, RowsRequest(candidates=[proposal.candidate]), offer.file.source)
    found = outcomes[proposal.name]["found"]
    return replace(choice, proposal=proposal, found=found) if found and 2 in found["strides"] else None


def _failed(offer: Offer, proposal: Proposal, failure: Failure) -> Refusal:
    assert offer.trial
    way = proposal.ways[failure["call"]]
    call = f"{proposal.name}({way.arguments(proposal.parameters)})"
    cause = f"{proposal.place}: {call} {offer.trial.with_own_lines(failure['reason'], offer.file.source)}"
    if failure["topic"] in FIXES:
        return FailedTrial(cause, FIXES[failure["topic"]])
    if failure["topic"] == "channels":
        parameter = way.parameter_for("c2") or way.parameter_for("c1")
        channels = f"`{parameter}` channels" if parameter else "as many channels as the input has"
        return FailedTrial(cause, f"At the end of the class, add a 1x1 Conv that gives {channels}.")
    if guessed := [name for name in way.values if name not in proposal.settings]:
        settings = " ".join(f"--set {name}=VALUE" for name in guessed)
        return FailedTrial(cause, f"If it needs other values, give them with {settings}. Or correct the class.")
    return FailedTrial(cause, "Correct the class. If it needs another value for a parameter, use --set NAME=VALUE.")


def _reading(offer: Offer, choices: Sequence[Choice], declined: Mapping[str, Refusal]) -> Reading:
    accepted, splices, wrappers, options = [], list[Splice](), dict[str, str](), dict[str, list[Parameter]]()
    for choice in choices:
        proposal, way, name = choice.proposal, choice.fitted_way, choice.proposal.name
        roles, parameters = roles_of(offer.file, choice.row), proposal.parameters
        options[name] = [each for each in parameters if each.name not in way.supplied]
        is_plain = choice.layout == MAP and not proposal.settings
        passes_arguments = False
        if is_plain and not way.supplied and len(roles) == 1 and (splice := channels_parameter(offer.file, name)):
            splices.append(splice)
        elif not proposal.settings and is_called_directly(parameters, way, roles):
            options[name] = parameters[len(roles) :]
        else:
            passes_arguments = True
            options[name] = wrapper_parameters(parameters, way, proposal.settings)
        if passes_arguments or not is_plain or wrapper_notes(choice.in_use):
            wrappers[name] = wrapper(
                name,
                parameters,
                way,
                roles,
                choice.layout,
                proposal.settings,
                passes_arguments=passes_arguments,
                in_use=choice.in_use,
                float32_methods=choice.float32_methods,
            )
        unconfirmed = "" if choice.found else "that it runs when it is called so, and what it does to the map's size"
        notes = _notes(choice, options[name], passes_arguments=passes_arguments)
        accepted.append(Accepted(choice.row, choice.evidence, unconfirmed, notes))
    manifest = _manifest(offer, choices, options)
    if len(manifest.hosting) > MOST_IN_BLOCKS:
        manifest = msgspec.structs.replace(manifest, hosting=())
        accepted[-1] = replace(accepted[-1], notes=[*accepted[-1].notes, TOO_MANY_FOR_BLOCKS])
    code = "\n\n".join(wrappers.values())
    return Reading(accepted, declined, manifest=manifest, splices=splices, wrapped=list(wrappers), code=code)


def _notes(choice: Choice, options: Sequence[Parameter], *, passes_arguments: bool) -> list[str]:
    notes = choice.limits
    if choice.layout != MAP:
        notes.append(f"It takes {choice.layout['name']}, so the injected copy has a wrapper.")
    elif passes_arguments:
        notes.append("The injected copy has a wrapper that passes the arguments on.")
    notes += wrapper_notes(choice.in_use)
    from_the_row = [each for name, each in meanings(options).items() if name in ("k", "s", "p")]
    needed = [each.name for each in options if each.default is None and each not in from_the_row]
    if needed and not choice.row.parent:
        values = choice.fitted_way.values
        settings = command_line(*(word for name in needed for word in ("--set", f"{name}={values[name]}")))
        verb = "It runs with" if choice.found else "An example is"
        notes.append(f"`yoloinject yaml` needs a value for {', '.join(needed)}. {verb} {settings}.")
    return notes


def _manifest(offer: Offer, choices: Sequence[Choice], options: Mapping[str, Sequence[Parameter]]) -> Manifest:
    """`yaml` works out the options and the default positions of all but the first class."""
    first, *others = rows = [choice.row for choice in choices]
    usual = meanings(options[first.name])
    places = slot_named(first.slot).own_places(usual)
    if POOLING.search(first.name) and not first.parent:
        places = ("--replace SPPF", *places)
    settable = [each.name for each in options[first.name] if each.value is not ... and each != usual.get("s")]
    on_maps = [row for row in rows if not row.on_image]
    hostings = [each for row in on_maps if (each := _hosting(offer, row, options[row.name], first.name))]
    is_main = all(each.parent and each.name.endswith(f"_{first.name}") for each in others)
    return Manifest(
        title="",
        summary="",
        recommend=tuple(dict.fromkeys((*places, *(f"--replace {row.parent}" for row in rows if row.parent)))),
        needs_choice=not is_main and not are_versions(offer.file, [row.name for row in rows]),
        suffix=first.name,
        hosting=tuple(hostings),
        options={name: Option(f"a parameter of {first.name}") for name in settable if name not in ("then", "where")},
    )


def _hosting(offer: Offer, row: RowClass, options: Sequence[Parameter], first: str) -> Hosting | None:
    name, pinned = row.name, pinned_names(options, offer.own.settings, row.tried_with)
    hosting = slot_named(row.slot).own_hosting(name, meanings(options), pinned)
    if not hosting:
        return None
    if offer.earlier and any((each.name, each.slot) == (name, row.slot) for each in offer.earlier.classes):
        # Checkpoints hold the attribute names that this form gave the blocks.
        earlier = (each for each in offer.earlier.hosting if each.build.startswith(f"{name}("))
        hosting = next((each for each in earlier if each.form != hosting.form), hosting)
    return msgspec.structs.replace(hosting, suffix="" if name == first else name)


READER = Reader(("layer", "conv", "unit", "block", "down", "up", "sppf"), read)
