"""Decide which rows are replaced and which new rows go where, then do that to a draft."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from yoloinject.catalogue.entries import all_entries
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.backbones import backbone_name
from yoloinject.model.document import SECTIONS, Row
from yoloinject.model.draft import Draft, Node
from yoloinject.model.graph import FINE_STRIDE, Graph
from yoloinject.slots._rows import Call, Misfit
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.fusions import Feeding, feeding
from yoloinject.variants.head_type import KEY_NOTE, keep_head_type
from yoloinject.variants.policy import Place, select


@dataclass
class Placement:
    """What goes where, by the numbers of the base's rows."""

    replaced: dict[int, Call] = field(default_factory=dict)
    after: dict[int, list[Call]] = field(default_factory=dict)  # a chain behind the row, read by all its readers
    before: dict[tuple[int, int], list[Call]] = field(default_factory=dict)  # a chain on one input of the row
    feeding: dict[int, list[Call]] = field(default_factory=dict)  # one row per input, each reading them all
    fusions: dict[int, Feeding] = field(default_factory=dict)  # how a user's fusion gets the replaced row's inputs
    on_image: list[Call] = field(default_factory=list)  # a chain before the first row
    holders: dict[int, Fitter] = field(default_factory=dict)  # whose each replaced row is
    keys: dict[str, bool] = field(default_factory=dict)  # top-level ones that the new rows need
    places: list[Place] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def new_rows(self) -> list[Call]:
        chains = (*self.after.values(), *self.before.values(), *self.feeding.values())
        return [*self.on_image, *(call for chain in chains for call in chain)]

    @property
    def calls(self) -> list[Call]:
        return [*self.replaced.values(), *self.new_rows]

    def apply(self, draft: Draft) -> None:
        for key, value in self.keys.items():
            draft.set_key(key, value)
        first = draft.node(draft.document.rows[0])
        for each in self.on_image:
            draft.reconnect(first, draft.insert(Node(each.module, each.arguments, first.reads), "before", first))
        for row in draft.document.rows:
            node = draft.node(row)
            if call := self.replaced.get(row.index):
                draft.replace(node, call.module, call.arguments, call.repeats)
            for position in range(len(row.inputs)):
                for call in self.before.get((row.index, position), []):
                    new = draft.insert(Node(call.module, call.arguments, node.inputs[position]), "before", node)
                    inputs = [*node.inputs[:position], new, *node.inputs[position + 1 :]]
                    draft.reconnect(node, inputs if isinstance(row.sources, list) else new)
            if fusion := self.fusions.get(row.index):
                fusion.apply(draft)
            if calls := self.feeding.get(row.index):
                feeders = [Node(call.module, call.arguments, list(node.inputs)) for call in calls]
                draft.reconnect(node, [draft.insert(each, "before", node) for each in feeders])
            for call in self.after.get(row.index, []):
                new = draft.insert(Node(call.module, call.arguments, node), "after", node)
                draft.redirect(node, new)
                node = new


@dataclass(frozen=True)
class Failure:
    fitter: Fitter
    place: Place
    misfit: Misfit


def arrange(
    graph: Graph, fitters: Sequence[Fitter], places: Sequence[Place], defaults: Mapping[Fitter, Sequence[Place]]
) -> Placement | Failure:
    """The modules share the `places`. If there are none, each goes to its own `defaults`."""
    placement, failures = Placement(), list[Failure]()
    # Attention goes last, since it can follow a block that another module has taken.
    for fitter in sorted(fitters, key=lambda each: each.follows_output):
        failed = []
        for place in places or defaults[fitter]:
            try:
                _place(graph, fitter, place, placement)
            except Misfit as misfit:
                failed.append(Failure(fitter, place, misfit))
        if failed and len(failed) >= len(places):
            return failed[0]
        failures += failed
    if unfilled := next((each for each in failures if each.place not in placement.places), None):
        return unfilled
    _keep_head_type(graph, placement)
    return placement


def _place(graph: Graph, fitter: Fitter, place: Place, placement: Placement) -> None:
    rows, skipped = select(graph, place), []
    put = _replace if place.action == "replace" else _insert
    for row in rows:
        try:
            put(graph, fitter, place, row, placement)
        except Misfit as misfit:
            skipped.append(f"row {row.index} ({row.module}) {misfit}")
            continue
        stride = graph.known_strides[row.inputs[0] if place.action == "before" else row.index]
        if stride and stride <= FINE_STRIDE and (costly := fitter.quadratic_key):
            placement.warnings.append(
                f"row {row.index} works at stride {stride:.0f}, and the cost of {costly} grows with the square "
                "of the map's area. `yoloinject check` measures it."
            )
    if len(skipped) == len(rows):
        raise Misfit(skipped[0])
    placement.notes += [f"Skipped: {reason}." for reason in skipped]
    if place not in placement.places:
        placement.places.append(place)


def _replace(graph: Graph, fitter: Fitter, place: Place, row: Row, placement: Placement) -> None:
    if row.stray_inputs and not graph.has_own_numbering:
        raise Refusal(
            f"{shown(graph.model.document.path)}:{row.line}: row {row.index} reads row {row.stray_inputs[0]}, "
            "which does not come before it",
            "Correct its `from`. `yoloinject check` finds every such row.",
        )
    taken, holder = placement.replaced.get(row.index), placement.holders.get(row.index)
    module = taken.module if taken else row.module
    record, held = graph.checkout.injected_classes.get(module, (None, None))
    key = holder.key if holder else record and record.key
    if not key:
        if "down" in map(str.lower, place.words) and not graph.is_a(row, {"Conv"}):
            fitter.unused().replacing(row)  # so that the advice is given only where the module fits
            raise Misfit(f"is not a plain Conv. To replace it anyway, use `--replace {row.index}`")
        call = fitter.replacing(row)
        if fusion := feeding(graph, row, call.module):
            placement.fusions[row.index] = fusion
            placement.notes += [fusion.note, fusion.swapping]
        placement.replaced[row.index] = call
        placement.holders[row.index] = fitter
        return
    if taken and key == fitter.key and fitter.name in (key, module):
        return  # two positions name this row
    is_block = bool(held.parent) if held else graph.kind(row) == "block"
    if key == fitter.key or not is_block or not fitter.follows_output:
        if record and key != fitter.key and not taken and (part := _part_of_a_whole(graph, row, key)):
            raise Misfit(part)
        nests = record and "where" in fitter.settings and "then" in graph.checkout.manifest(key).all_options
        hint = f". `--module {key} --set then={fitter.key}` puts {fitter.key} inside its bottlenecks" if nests else ""
        raise Misfit(f"already has {key}{hint}")
    _check_numbering(graph)
    call = fitter.following(row.index)
    if _extend(placement.after.setdefault(row.index, []), call):
        placement.notes.append(f"Row {row.index} has {key}, so {call.module} follows it as a row of its own.")
    fitter.used.add("where")


def _part_of_a_whole(graph: Graph, row: Row, key: str) -> str:
    """Say so if an injected row came with a new backbone or neck, where the user has never named its key."""
    backbone = backbone_name(graph.checkout, graph.model)
    if backbone and (row.index == 0 or row.inputs == [0]):
        return f"belongs to the backbone {backbone}, and no module can go inside it"
    manifests = {entry.key: entry.manifest for entry in all_entries()}
    manifests |= {name: graph.checkout.manifest(name) for name in graph.checkout.records}
    of_necks = {each for name, manifest in manifests.items() if manifest.neck for each in (name, *manifest.needs)}
    if row.section == "head" and key in of_necks and not graph.checkout.injected_classes[row.module][1].parent:
        return f"is one of the neck's own blocks, from {key}, and no other module replaces it or goes inside it"
    return ""


def _insert(graph: Graph, fitter: Fitter, place: Place, row: Row, placement: Placement) -> None:
    _check_numbering(graph)
    if place.action == "after":
        if not graph.gives_one_map(row):
            raise Misfit("gives no single feature map for a layer to work on")
        call = _following(graph, fitter, row.index)
        _extend(placement.after.setdefault(row.index, []), call)
    elif calls := fitter.feeding(row):
        if placement.feeding.setdefault(row.index, calls) != calls:
            raise Misfit(f"already reads {placement.feeding[row.index][0].module}")
    elif row.index == 0:
        if not (on_image := fitter.on_the_image()) or backbone_name(graph.checkout, graph.model):
            raise Misfit(f"reads the image, and {fitter.name} cannot go before it")
        _extend(placement.on_image, on_image)
    elif not all(graph.gives_one_map(graph.rows[source]) for source in row.inputs):
        raise Misfit("reads no single feature map for a layer to work on")
    else:
        calls = [_following(graph, fitter, source) for source in row.inputs]  # all of them fit, or none is placed
        for position, call in enumerate(calls):
            _extend(placement.before.setdefault((row.index, position), []), call)


def _following(graph: Graph, fitter: Fitter, source: int) -> Call:
    """A module that is a head too must not repeat the rows which that head has added."""
    call = fitter.following(source)
    if fitter.manifest.head and graph.rows[source].module == call.module:
        raise Refusal(
            f"row {source} is {call.module} already, and --module {fitter.name} would put another directly behind it",
            f"--head {fitter.key} adds these layers too. Give only one of the two, or another position with --insert.",
        )
    return call


def _extend(chain: list[Call], call: Call) -> bool:
    """Add a row to a chain, unless another position has put it there."""
    if call in chain:
        return False
    chain.append(call)
    return True


def _keep_head_type(graph: Graph, placement: Placement) -> None:
    modules = {placement.replaced.get(row.index, row).module for row in graph.rows}
    modules |= {call.module for call in placement.new_rows}
    placed = [call.module for call in placement.calls]
    if keys := keep_head_type(graph, modules, placed, "Leave at least one such block, as with --replace neck."):
        placement.keys |= keys
        placement.notes.append(KEY_NOTE)


def _check_numbering(graph: Graph) -> None:
    """Refuse to renumber where `from` values are not the positions of the rows that we know."""
    document, cure = graph.model.document, "Use --replace, which moves no row."
    for key, value in document.config.items():
        if _is_list_of_rows(value) and not _is_numbered_section(graph, key):
            raise Refusal(f"{graph.model.name} has rows under `{key}`, and their numbers are unknown", cure)
    if graph.has_own_numbering:
        raise Refusal(
            f"row 0 ({graph.rows[0].module}) may be a whole backbone. This parse_model skips numbers after such a "
            "row, so the rows cannot be renumbered",
            cure,
        )
    document.ensure_connected()


def _is_list_of_rows(value: object) -> bool:
    rows = value if isinstance(value, list) else []
    return any(isinstance(row, list) and len(row) > 3 and isinstance(row[3], list) for row in rows)


def _is_numbered_section(graph: Graph, key: str) -> bool:
    nodes = ast.walk(graph.checkout.parser.main.function)
    return key in SECTIONS and any(isinstance(node, ast.Constant) and node.value == key for node in nodes)
