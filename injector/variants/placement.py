"""Apply a policy: decide which rows are replaced, and which new rows go where."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from yoloinject.errors import Refusal
from yoloinject.model.document import SECTIONS, Row
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import NOT_ONE_MAP
from yoloinject.variants.fitting import Fitter, Layer, Misfit
from yoloinject.variants.policy import Place, parse_option, select

FINE_STRIDE = 8  # up to this stride, attention over all positions takes much memory


@dataclass
class Edits:
    """Changes to a model, by the numbers of its rows as they were."""

    replaced: dict[int, Layer] = field(default_factory=dict)
    after: dict[int, list[Layer]] = field(default_factory=dict)  # a chain behind the row, read by all its readers
    before: dict[tuple[int, int], list[Layer]] = field(default_factory=dict)  # a chain on one input of the row
    fusing: dict[int, list[Layer]] = field(default_factory=dict)  # one row per input, each reading them all
    places: list[Place] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def inserts(self) -> bool:
        return bool(self.after or self.before or self.fusing)


def place_modules(graph: Graph, fitters: Sequence[Fitter], places: Sequence[Place]) -> Edits:
    """Every place must get a module, and every module a place. With no places, each goes where it recommends."""
    edits, misfits = Edits(), dict[Place, Refusal]()
    # Attention goes last, since it can follow a block that another module has taken.
    for fitter in sorted(fitters, key=lambda each: each.follows_output):
        failed = []
        for place in places or _recommended(graph, fitter):
            rows = select(graph, place)
            try:
                _place(graph, fitter, place, rows, edits)
                edits.places += [] if place in edits.places else [place]
            except Misfit as misfit:
                failed.append(Refusal(f"{place}: {misfit}", f"{_suggestion(graph, fitter, place)}"))
                misfits.setdefault(place, failed[-1])
        if failed and len(failed) >= len(places):
            raise failed[0]
    for place, refusal in misfits.items():
        if place not in edits.places:
            raise refusal
    _check_head_type(graph, edits)
    return edits


def _place(graph: Graph, fitter: Fitter, place: Place, rows: list[Row], edits: Edits) -> None:
    skipped = []
    for row in rows:
        try:
            (_replace if place.action == "replace" else _insert)(graph, fitter, place, row, edits)
        except Misfit as misfit:
            skipped.append(f"row {row.index} ({row.module}) {misfit}")
            continue
        stride = graph.known_strides[row.inputs[0] if place.action == "before" else row.index]
        if fitter.manifest.quadratic and stride and stride <= FINE_STRIDE:
            edits.warnings.append(
                f"row {row.index} works at stride {stride:.0f}, and the cost of {fitter.key} grows with the square "
                "of the map's area. `yoloinject check` measures it."
            )
    if len(skipped) == len(rows):
        raise Misfit(skipped[0])
    edits.notes += [f"Skipped: {reason}." for reason in skipped]


def _replace(graph: Graph, fitter: Fitter, place: Place, row: Row, edits: Edits) -> None:
    taken = edits.replaced[row.index].module if row.index in edits.replaced else row.module
    holder = graph.checkout.injected_classes.get(taken)
    if holder and holder[0].key == fitter.key and row.index in edits.replaced:
        return  # two places name this row
    if holder and holder[0].key != fitter.key and holder[1].parent and fitter.follows_output:
        _check_numbering(graph)
        if _chain(edits.after.setdefault(row.index, []), layer := fitter.layer_on(row.index)):
            edits.notes.append(
                f"Row {row.index} holds {holder[0].key}, so {layer.module} follows it as a row of its own."
            )
        fitter.used.add("where")
    elif holder:
        raise Misfit(f"already holds {holder[0].key}")
    elif "down" in map(str.lower, place.words) and not graph.is_a(row, {"Conv"}):
        raise Misfit(f"is not a plain Conv; `--replace {row.index}` replaces it all the same")
    else:
        edits.replaced[row.index] = fitter.replacement(row)


def _insert(graph: Graph, fitter: Fitter, place: Place, row: Row, edits: Edits) -> None:
    _check_numbering(graph)
    if place.action == "before" and (fusing := fitter.own_class("levels")):
        edits.fusing[row.index] = fitter.level_layers(fusing, row)
        return
    sources = [row.index] if place.action == "after" else row.inputs
    for source in sources:
        if not 0 <= source <= row.index:
            raise Misfit("reads the image, where no layer can go" if source < 0 else "reads a row that comes later")
        if graph.kind(graph.rows[source]) == "head" or graph.is_a(graph.rows[source], NOT_ONE_MAP):
            raise Misfit(f"{'gives' if source == row.index else 'reads'} no single feature map for a layer to work on")
    layers = [fitter.layer_on(source) for source in sources]
    for position, layer in enumerate(layers):
        after = place.action == "after"
        chain = edits.after.setdefault(row.index, []) if after else edits.before.setdefault((row.index, position), [])
        _chain(chain, layer)


def _chain(layers: list[Layer], layer: Layer) -> bool:
    """Add a layer to a chain, unless another place has put it there."""
    if layer in layers:
        return False
    layers.append(layer)
    return True


def _fits(graph: Graph, fitter: Fitter, policy: str) -> list[Place]:
    """Return the places of a policy such as "--replace P5" if the module fits them all."""
    used = set(fitter.used)
    try:
        places, trial = parse_option(policy), Edits()
        for place in places:
            _place(graph, fitter, place, select(graph, place), trial)
        _check_head_type(graph, trial)
    except (Misfit, Refusal):
        return []
    finally:
        fitter.used = used
    return places


def _recommended(graph: Graph, fitter: Fitter) -> list[Place]:
    policies = fitter.manifest.recommend
    if not policies:
        raise Refusal(f"{fitter.key} recommends no placement", "Choose one with --replace or --insert.")
    if fitter.settings.keys() & {"where", "then"}:  # these need a host
        policies = (*(each for each in policies if each.startswith("--replace")), "--replace P5")
    return next(filter(None, (_fits(graph, fitter, policy) for policy in policies)), parse_option(policies[0]))


def _suggestion(graph: Graph, fitter: Fitter, place: Place) -> str:
    nearby = (f"--insert after:{place.where}", f"--replace down:{place.where}")
    working = (policy for policy in (*nearby, *fitter.manifest.recommend) if _fits(graph, fitter, policy))
    return f" This works: {policy}" if (policy := next(working, None)) else " See `yoloinject layers`."


def _check_head_type(graph: Graph, edits: Edits) -> None:
    """The parser picks the head's class branch by the blocks that it has met, so a swap can change the head."""
    before = [row.module for row in graph.rows]
    after = [edits.replaced[row.index].module if row.index in edits.replaced else row.module for row in graph.rows]
    after += [layer.module for chain in (*edits.after.values(), *edits.before.values()) for layer in chain]
    if len({any(map(graph.checkout.parser.sets_head_type, set(names))) for names in (before, after)}) > 1:
        raise Refusal(
            "this would change the head too: the parser picks the head's type by the blocks that it meets",
            "Leave at least one of the stock blocks, as with --replace neck.",
        )


def _check_numbering(graph: Graph) -> None:
    """Refuse to renumber where `from` values are not the positions of the rows that we know."""
    config, cure = graph.model.config, "Use --replace, which moves no row."
    for key, value in config.items():
        rows = isinstance(value, list) and any(
            isinstance(row, list) and len(row) > 3 and isinstance(row[3], list) for row in value
        )
        if rows and (key not in SECTIONS or f"'{key}'" not in ast.unparse(graph.checkout.parser.main.function)):
            raise Refusal(f"{graph.model.name} has rows under `{key}`, whose place in the numbering is unknown", cure)
    if graph.has_own_numbering:
        raise Refusal(
            f"row 0 ({graph.rows[0].module}) may be a whole backbone, after which this parser numbers the layers "
            "otherwise than by their position, so they cannot be renumbered",
            cure,
        )
    for row in graph.rows:
        if not all(-1 <= source < row.index for source in row.inputs):
            raise Refusal(
                f"row {row.index} ({row.module}) of {graph.model.name} shows that its `from` values are not the "
                f"positions of rows, so they cannot be renumbered",
                cure,
            )
