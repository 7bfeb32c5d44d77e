"""Names that the parser will not find, or that mean another block than one would think."""

import ast
from collections.abc import Iterator

from yoloinject.catalogue.names import explain_name, look_up
from yoloinject.catalogue.spelling import correction
from yoloinject.check.findings import Finding, at
from yoloinject.check.origins import is_wired_stock_class, need_for, supplying_command
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.header import Need

# Stock blocks that older releases lack, by the family that brought them.
FAMILIES = {
    "YOLOv9": {"RepNCSPELAN4", "ELAN1", "ADown", "AConv", "SPPELAN", "CBLinear", "CBFuse"},
    "YOLOv10": {"SCDown", "PSA", "C2fCIB", "v10Detect"},
    "YOLO11": {"C3k2", "C2PSA", "C2fPSA"},
    "YOLO12": {"A2C2f"},
    "YOLO26": {"Segment26", "Pose26", "OBB26", "SemanticSegment", "Depth"},
    "YOLO-World": {"C2fAttn", "ImagePoolingAttn", "WorldDetect"},
    "YOLOE": {"YOLOEDetect", "YOLOESegment", "YOLOESegment26"},
    "RT-DETR": {"HGStem", "HGBlock", "AIFI", "RepC3", "RTDETRDecoder"},
    "the OBB models": {"OBB"},
}


def name_findings(graph: Graph) -> Iterator[Finding]:
    checkout = graph.checkout
    for row in graph.rows:
        if "." in row.module or row.module in graph.model.config:
            continue  # torch's own, or a fork's indirection: only building can tell
        if not checkout.names.definition(checkout.tasks, row.module):
            yield unknown_name(graph, row)
        else:
            yield from _other_block(checkout, row)


def unknown_name(graph: Graph, row: Row) -> Finding:
    checkout, name, cause = graph.checkout, row.module, "nn/tasks.py knows no such name"
    if name in checkout.injected_classes:
        return at(row, "name", cause, "It is injected but no longer registered: run `yoloinject sync`")
    if need := need_for(graph.model, name):
        return at(row, "name", cause, f"Run `{supplying_command(graph, need)}`, which the yaml was written for")
    for trace in checkout.traces.values():
        if name in trace.names and trace.source:
            lost = Need(trace.key, "", trace.source, trace.names)
            cure = "`yoloinject sync`" if trace.source == CATALOGUE else f"`{lost.add_command()}`"
            return at(row, "name", cause, f"Its injected file has been lost: run {cure}")
    for family, names in FAMILIES.items():
        if name in names:
            cause = f"this block came with {family}, and ultralytics {checkout.version} does not have it"
            return at(row, "name", cause, "Upgrade the checkout, or start from one of its own yamls")
    for prefixed, (record, _) in checkout.injected_classes.items():
        if prefixed == record.prefix + name:
            return at(row, "name", cause, f"It was injected with a prefix: write {prefixed}")
    if (file := _defining_file(checkout, name)) and not is_wired_stock_class(name):
        cause = f"{file} defines this class, but nn/tasks.py does not import it"
        return at(row, "name", cause, "Import it there, and give it a rule in parse_model")
    return at(row, "name", cause, _guessed_cure(checkout, name))


def _guessed_cure(checkout: Checkout, name: str) -> str:
    """Nothing says whose class this is. The catalogue's would load the user's weights, and compute something else."""
    if known_as := look_up(name):
        entry = known_as.entry
        own = f"If the class is your own, run `yoloinject add FILE.py`, with `--key {entry.key}` if it had that key"
        return f"{own}. If not: {explain_name(name).strip().rstrip('.')}"
    known = [*_layers(checkout), "nn.Upsample", "nn.ConvTranspose2d", "nn.MaxPool2d", "nn.Identity"]
    own = "Inject your class with `yoloinject add FILE.py`: a name that a script sets does not reach the parser"
    return correction(name, known).strip() or own


def _layers(checkout: Checkout) -> Iterator[str]:
    """Yield the classes that nn/tasks.py imports from the rest of nn."""
    for name in checkout.names.bindings(checkout.tasks):
        found = checkout.names.definition(checkout.tasks, name)
        imported = found and found.source is not checkout.tasks and isinstance(found.node, ast.ClassDef)
        if found and imported and found.source.path.is_relative_to(checkout.package / "nn"):
            yield name


def _defining_file(checkout: Checkout, name: str) -> str | None:
    for path in sorted((checkout.package / "nn").rglob("*.py")):
        source = checkout.names.scan(path)
        if source and any(isinstance(node, ast.ClassDef) and node.name == name for node in source.tree.body):
            return path.relative_to(checkout.package).as_posix()
    return None


def _other_block(checkout: Checkout, row: Row) -> Iterator[Finding]:
    names = checkout.names
    origins = [origin for each in names.bound(checkout.tasks, row.module) if (origin := names.origin(each))]
    if not origins:
        return
    used = origins[-1]
    rivals = [each for each in (*origins, *names.bound(used.source, row.module)) if each.node is not used.node]
    if hidden := [each for each in rivals if isinstance(each.node, ast.ClassDef)]:
        cause = f"two classes have this name, and the one at {used.place} hides the one at {hidden[-1].place}"
        yield at(row, "namesake", cause, "Rename one, unless that is what you meant", warning=True)
    elif row.module == "CBAM" and row.module not in checkout.injected_classes and used.source.path.name == "conv.py":
        cause = "this is ultralytics' own CBAM, whose channel gate lacks the paper's max-pool branch"
        yield at(row, "namesake", cause, "For the paper's, run `yoloinject add cbam_paper`", warning=True)
