"""What the source proposes for one class, and which kind of row it is once a way to call it is chosen."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.names import defined_by
from yoloinject.checkout.signatures import Parameter, meanings
from yoloinject.errors import Refusal
from yoloinject.probes.messages.in_use import InUse
from yoloinject.probes.messages.row_classes import (
    COARSEST_LEVEL,
    FEWEST_CHANNELS,
    IMAGE_CHANNELS,
    MAP,
    Candidate,
    Found,
    Layout,
)
from yoloinject.slots import slot_named, twin_of
from yoloinject.user_modules.in_use import UNTRIED
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.repairs import ensure_forward_runs
from yoloinject.user_modules.row_classes.layouts import forward_parameters, propose_layouts
from yoloinject.user_modules.row_classes.parents import parent_of
from yoloinject.user_modules.row_classes.ways import Way, propose
from yoloinject.user_modules.row_classes.wrappers import ON_A_COPY, ROLES, is_called_directly

HALVING = re.compile("down|spd|hwd|space_?to_?depth", re.IGNORECASE)
ENLARGING = re.compile("up|sample|carafe", re.IGNORECASE)
POOLING = re.compile("spp", re.IGNORECASE)
SIZE_WORDS = {1: "keeps the map's size", 0.5: "halves the map", 2: "doubles the map"}
ANY_SIZE = 2  # the side of the map at P5 for the smallest images in use


@dataclass(frozen=True)
class Proposal:
    file: OwnFile
    name: str
    parent: str
    stated_kind: str | None  # by --slot
    settings: Mapping[str, object]
    ways: Sequence[Way]
    layouts: Sequence[Layout]

    @property
    def parameters(self) -> list[Parameter]:
        return self.file.parameters(self.name)

    @property
    def place(self) -> str:
        return self.file.source.at(self.file.classes[self.name].lineno)

    @property
    def candidate(self) -> Candidate:
        calls = [way.call(self.parameters, self.settings) for way in self.ways]
        return Candidate(name=self.name, calls=calls, layouts=list(self.layouts), for_images=self.is_for_images)

    @property
    def is_for_images(self) -> bool:
        defaults = [each.value for each in self.parameters if self.ways[0].supplied.get(each.name) in ("c1", "c2")]
        return defaults == [IMAGE_CHANNELS] * 2 and self.stated_kind in (None, "layer")


def proposal_for(file: OwnFile, name: str, kind: str | None, settings: Mapping[str, object]) -> Proposal:
    ensure_forward_runs(file, name)
    parent = parent_of(file, name) if not kind or slot_named(kind).follows_parent else ""
    stated = roles_of(file, RowClass(name, kind or "block", parent)) if kind or parent else ()
    parameters = file.parameters(name)
    own_settings = {each.name: settings[each.name] for each in parameters if each.name in settings}
    ways = propose(file, name, own_settings, stated)
    if parent:  # parse_model calls it as it calls that block, if it can be called so
        ways.sort(key=lambda way: not is_called_directly(parameters, way, stated))
    proposal = Proposal(file, name, parent, kind, own_settings, ways, propose_layouts(file, name))
    if not proposal.layouts:
        needed = ", ".join(forward_parameters(file, name)[0])
        cause = f"{proposal.place}: {name} needs `forward({needed})`, and a row gives it only one map"
        raise Refusal(cause, "Give the other parameters a default.")
    return proposal


def roles_of(file: OwnFile, row: RowClass) -> Sequence[str]:
    """Return what parse_model gives a class of this kind."""
    slot = slot_named(row.slot)
    lacks_repeats = slot.follows_parent and not file.checkout.parser.takes_repeats(twin_of(row))
    return ROLES[: slot.supplied - 1 if lacks_repeats else slot.supplied]


@dataclass(frozen=True)
class Choice:
    """A way to call a class: the one that worked or, with no trial run, the likeliest."""

    proposal: Proposal
    found: Found | None
    earlier: RowClass | None  # what the class is in the checkout already

    @property
    def way(self) -> Way:
        return self.proposal.ways[self.found["call"] if self.found else 0]

    @property
    def fitted_way(self) -> Way:
        """Return the way for its kind. If parse_model gives that kind no repeats, they are an ordinary option."""
        way, repeats = self.way, self.way.parameter_for("n")
        if not repeats or "n" in roles_of(self.proposal.file, self._kind()):
            return way
        supplied = {name: given for name, given in way.supplied.items() if name != repeats}
        is_needed = any(each.name == repeats and each.default is None for each in self.proposal.parameters)
        return Way(supplied, {**way.values, repeats: 1} if is_needed else way.values)

    @property
    def layout(self) -> Layout:
        if not self.found:
            return self.proposal.layouts[0]
        # The rows before it still need that map. Stock blocks have other methods that export calls, and need no copy.
        is_stock = self.proposal.file.stock_ancestors(self.proposal.name)
        on_a_copy = self.in_use["changes_input"] and self.found["layout"] == MAP and not is_stock
        return ON_A_COPY if on_a_copy else self.found["layout"]

    @property
    def in_use(self) -> InUse:
        return self.found["in_use"] if self.found else UNTRIED

    @property
    def float32_methods(self) -> list[str]:
        """Return the methods that the wrapper must run in float32. fuse() and export call others than `forward`."""
        if not self.in_use["needs_float32"]:
            return []
        ancestors = self.proposal.file.stock_ancestors(self.proposal.name)
        inherited = {name for each in ancestors for statement in each.body for name in defined_by(statement)}
        return ["forward", *sorted(inherited & {"forward_fuse", "forward_split"})]

    @property
    def size_factor(self) -> float:
        proposal = self.proposal
        if self.found:
            return self.found["size_factor"]
        if proposal.stated_kind:
            return slot_named(proposal.stated_kind).size_factor
        usual = meanings(proposal.parameters)
        if not self.way.parameter_for("c2"):
            return 2 if "scale" in usual and ENLARGING.search(proposal.name) else 1
        if "s" in usual:
            return 0.5 if usual["s"].value == 2 else 1
        return 0.5 if HALVING.search(f"{proposal.name} {proposal.parent}") else 1

    @property
    def row(self) -> RowClass:
        row, found = self._kind(), self.found
        values = dict(self.fitted_way.values)
        if found and found["strides"] and self.size_factor != slot_named(row.slot).size_factor:
            values[meanings(self.proposal.parameters)["s"].name] = 1
        tried_with = tuple(f"{name}={value!r}" for name, value in values.items() if name not in self.proposal.settings)
        row = msgspec.structs.replace(row, tried_with=tried_with)
        if not found:
            return row
        usual_level = COARSEST_LEVEL - 1 if self.size_factor < 1 else COARSEST_LEVEL
        return msgspec.structs.replace(
            row,
            strides=tuple(found["strides"]),
            level=found["level"] if found["level"] < usual_level else None,
            least_size=found["least_size"] if found["least_size"] > ANY_SIZE else None,
            least_channels=found["least_channels"] if found["least_channels"] > FEWEST_CHANNELS else None,
        )

    def _kind(self) -> RowClass:
        proposal, name = self.proposal, self.proposal.name
        if self.found["on_image"] if self.found else proposal.is_for_images:
            return RowClass(name, "layer", on_image=True)
        version = RowClass(name, "block", proposal.parent)
        roles = roles_of(proposal.file, version)
        if proposal.parent and self.size_factor == 1 and is_called_directly(proposal.parameters, self.way, roles):
            return version
        if proposal.stated_kind:
            return RowClass(name, proposal.stated_kind)
        if self.size_factor != 1:
            return RowClass(name, "up" if self.size_factor > 1 else "down")
        if not self.way.parameter_for("c2"):
            return RowClass(name, "layer")
        # The same call can be of several kinds, and checkpoints hold the names of the blocks that its kind gave it.
        if self.earlier and self.earlier.slot in ("conv", "unit", "sppf"):
            return RowClass(name, self.earlier.slot)
        if POOLING.search(name) or (self.found and self.found["pools"] and not self.found["strides"]):
            return RowClass(name, "sppf")
        if self.way.parameter_for("n"):
            return RowClass(name, "block")
        return RowClass(name, "unit" if any(each.name == "shortcut" for each in proposal.parameters) else "conv")

    @property
    def contradiction(self) -> Refusal | None:
        """Say why the class is not of the kind that --slot gives, if it is not."""
        proposal, kind = self.proposal, self.proposal.stated_kind
        if not kind:
            return None
        slot = slot_named(kind)
        has_both_strides = slot.kind == "conv" and slot.size_factor == 1 and self.found and 1 in self.found["strides"]
        if self.size_factor != slot.size_factor and not has_both_strides:
            cause = f"{proposal.name} {SIZE_WORDS[self.size_factor]}, and the kind `{kind}` does not"
        elif self.row.slot != kind:
            cause = f"{proposal.name} works only on the image, and the kind `{kind}` does not"
        elif "n" in roles_of(proposal.file, self.row) and not self.way.parameter_for("n"):
            cause = f"{proposal.name} takes no number of repeats, and the kind `{kind}` needs one"
        else:
            return None
        return Refusal(f"{proposal.place}: {cause}", "Leave out --slot.")

    @property
    def evidence(self) -> str:
        way, found, facts = self.way, self.found, []
        if parent := self.row.parent:
            facts.append(f"it is modelled on {parent}")
        elif channels := [f"`{name}`" for name, given in way.supplied.items() if given != "n"]:
            facts.append(f"it takes the channels as {' and '.join(channels)}")
        else:
            facts.append("it needs no number of channels")
        if found:
            facts.append(f"in a trial run it {SIZE_WORDS[self.size_factor]}")
        return ", and ".join(facts)

    @property
    def limits(self) -> list[str]:
        """Return a sentence for each thing that the trial run has shown it cannot do."""
        row, found, limits = self.row, self.found, []
        if row.on_image:
            limits.append("It works on the image, so it goes before the first row.")
        if row.level:
            limits.append(f"It does not run on every map size at P{row.level + 1}, so it goes to P{row.level}.")
        if row.least_size:
            limits.append(f"It needs a map of at least {row.least_size}x{row.least_size}.")
        if row.least_channels:
            limits.append(f"It does not run with {row.least_channels // 2} channels.")
        if row.strides == (1,) and not row.parent:
            limits.append("It does not work with stride 2.")
        if found and not found["changes_channels"] and len(roles_of(self.proposal.file, row)) > 1 and not row.parent:
            limits.append("It cannot change the number of channels.")
        return limits
