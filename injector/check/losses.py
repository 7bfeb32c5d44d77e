"""A yaml that chooses a loss, and a checkout whose loss has been edited for every model."""

import ast
from collections.abc import Iterator

from yoloinject.catalogue.losses import LOSSES
from yoloinject.check.findings import Finding, at
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.criterion import files_holding
from yoloinject.checkout.names import defined_by, mentions
from yoloinject.checkout.source import Source
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import line_of
from yoloinject.model.graph import Graph
from yoloinject.model.losses import lacking_loss, own_choices, unsuitable_head
from yoloinject.modules.loss.options import GUARD, KEY, LossError, read_losses
from yoloinject.plan.states import missing_wiring
from yoloinject.plan.steps import step_failure
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages.verify import VERIFY, VerifyRequest
from yoloinject.slots.loss import hook_trial, with_loss

STOCK_KEYWORDS = ["xywh=False", "CIoU=True"]
STOCK_TERM = "(1.0 - iou) * weight"
STOCK_LOSSES = {"self.bce": "nn.BCEWithLogitsLoss(reduction='none')", "self.bbox_loss": "BboxLoss("}
UNDO = (
    "Undo that edit, and choose a loss for one model with `yoloinject yaml --loss`. "
    "For your own formula, run `yoloinject add FILE.py` first"
)


def loss_findings(graph: Graph) -> Iterator[Finding]:
    document = graph.model.document
    guarded = next((row for row in graph.rows if row.guarded), None)
    if KEY in document.config:
        if finding := _choice_fault(graph, has_guard=bool(guarded)):
            yield Finding("loss", *finding, line=line_of(document.nodes[KEY]))
    elif guarded:
        misspelt = [key for key in document.nodes if did_you_mean(key, [KEY])]
        cure = f"Rename the key `{misspelt[0]}`" if misspelt else "Add the key, or write Conv in this row"
        yield at(guarded, "loss", f"its module is {GUARD}, but the yaml has no `{KEY}` key", cure)
    if not unsuitable_head(graph, ["box"]):
        yield from _edited_by_hand(graph.checkout)


def step_findings(graph: Graph) -> Iterator[Finding]:
    """Take real steps, to see that this model's criterion uses a chosen loss. A fork may overwrite it later."""
    config = graph.model.config
    stock = with_loss(config, None)
    trials = [hook_trial(stock, term) for term in config[KEY]]
    for term in own_choices(config):
        trials.append({"config": with_loss(stock, {term: config[KEY][term]}), "term": term, "may_be_stock": True})
    request = VerifyRequest(stock=None, names=[], rows=[], steps=[stock, *(trial["config"] for trial in trials)])
    try:
        control, *results = run_probe(VERIFY, request, graph.checkout.package, graph.python)["steps"]
    except ProbeFailure as error:
        control, results = {"terms": [], "error": error.error}, []
    line = line_of(graph.model.document.nodes[KEY])
    if control["error"]:
        cause = f"no training step could be taken, so the loss is not verified: {control['error']}"
        yield Finding(
            "loss", cause, "Compare the first losses of a short training with the base's", line=line, warning=True
        )
    elif failure := step_failure(trials, results, control):
        cure = "Look for code that sets `bce` or `bbox_loss` after the constructor"
        if own_choices(config):
            cure += ", and check your own loss function"
        yield Finding("loss", failure, cure, line=line)


def _choice_fault(graph: Graph, *, has_guard: bool) -> tuple[str, str] | None:
    """Return the cause and the cure of the first thing that stops the chosen loss."""
    checkout, value = graph.checkout, graph.model.document.config[KEY]
    try:
        read_losses(value)
    except LossError as error:
        return error.cause, error.cure.rstrip(".")
    if refusal := unsuitable_head(graph, value):
        return refusal.cause, refusal.cure.rstrip(".")
    if not has_guard:
        cause = f"no row has the module {GUARD}, so a stock ultralytics would ignore this key with no warning"
        return cause, "Write that name in place of the first Conv"
    try:
        checkout.criterion  # noqa: B018 - reading it is what refuses
    except Refusal as refusal:  # `add` and `sync` would say the same
        return refusal.cause, refusal.cure.rstrip(".")
    if lacking := lacking_loss(checkout, graph.model.config):
        return lacking.cause, lacking.cure.rstrip(".")
    if reason := missing_wiring(checkout, LOSSES):
        return f"the losses are no longer registered: {reason}", "Run `yoloinject sync`"
    return None


def _edited_by_hand(checkout: Checkout) -> Iterator[Finding]:
    for source in files_holding(checkout, b"class BboxLoss"):
        for node in source.tree.body:
            if isinstance(node, ast.ClassDef) and node.name == "BboxLoss" and (line := _edited_line(node)):
                cause = f"the box loss at {source.at(line)} has been edited, so every model trained here has that loss"
                yield Finding("edited loss", f"{cause}, the baseline too", UNDO, warning=True)
        if place := _edited_defaults(checkout, source):
            cause = f"bbox_iou at {place} has another loss switched on by default, so every model trained here has it"
            yield Finding("edited loss", cause, UNDO, warning=True)
    for source in files_holding(checkout, b"TaskAlignedAssigner("):
        for node in _replaced_losses(source):
            cause = f"`{ast.unparse(node)[:60]}` at {source.at(node.lineno)} is not ultralytics' own loss"
            yield Finding("edited loss", f"{cause}, and every model trained here has it", UNDO, warning=True)
    for path in ("utils/tal.py", "yolo/utils/tal.py"):
        assigner = checkout.names.scan(checkout.package / path)
        if assigner and (call := next(filter(_is_edited, _calls(assigner.tree)), None)):
            cause = f"the bbox_iou call at {assigner.at(call.lineno)} has been edited"
            yield Finding(
                "edited loss", f"{cause}, so every model here gets its labels by another rule", UNDO, warning=True
            )


def _replaced_losses(source: Source) -> Iterator[ast.Assign]:
    """Yield where a criterion's constructor gives `bce` or `bbox_loss` another class than the stock one."""
    functions = (node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef))
    for constructor in (node for node in functions if "TaskAlignedAssigner" in mentions(node)):
        for node in ast.walk(constructor):
            if isinstance(node, ast.Assign):
                stock = STOCK_LOSSES.get(ast.unparse(node.targets[0]), "")
                if not ast.unparse(node.value).startswith(stock):
                    yield node


def _edited_line(box_loss: ast.ClassDef) -> int | None:
    calls = _calls(box_loss)
    terms = [node for node in ast.walk(box_loss) if isinstance(node, ast.stmt) and "loss_iou" in defined_by(node)]
    odd: list[ast.expr | ast.stmt] = [call for call in calls if _is_edited(call)]
    odd += [term for term in terms if STOCK_TERM not in ast.unparse(term) or len(mentions(term)) > 4]
    if odd:
        return odd[0].lineno
    return None if calls else box_loss.lineno


def _edited_defaults(checkout: Checkout, source: Source) -> str | None:
    found = checkout.names.definition(source, "bbox_iou")
    if not found or not isinstance(found.node, ast.FunctionDef):
        return None
    arguments = found.node.args
    defaults = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    switched_on = [each for each, default in defaults if each.arg != "xywh" and ast.unparse(default) == "True"]
    return found.place if switched_on else None


def _calls(scope: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(scope) if isinstance(node, ast.Call) and ast.unparse(node.func) == "bbox_iou"]


def _is_edited(call: ast.Call) -> bool:
    """A switch that is named and left off changes nothing."""
    keywords = [ast.unparse(each) for each in call.keywords]
    switched = [each for each in keywords if each in STOCK_KEYWORDS or not each.endswith("=False")]
    return sorted(switched) != sorted(STOCK_KEYWORDS) or len(call.args) != 2
