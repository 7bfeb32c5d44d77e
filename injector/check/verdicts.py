"""Put into words what the trials in the child process found."""

import re
from collections.abc import Iterator, Sequence

from yoloinject.check.findings import NOT_KNOWN, Finding, at, row_of
from yoloinject.edits import muon
from yoloinject.model.graph import FINE_STRIDE, Graph
from yoloinject.probes.messages.trials import FaultKind, FoundFault

FLOAT32 = "Do its products, sums and exponentials in float32, with autocast off"
SAME_TYPE = "Give new tensors the input's dtype and device, as x.new_zeros() does, and undo float() with .to(x.dtype)"
# The cause and the cure for each kind of fault. {} is the trial's detail.
VERDICTS: dict[FaultKind, tuple[str, str]] = {
    "no channels": ("{} has no elements with so few channels", "Clamp the reduced number of channels with max(..., 1)"),
    "unchanged": (
        "with these arguments it is a plain {}, and holds nothing new",
        "Write the plain block, or give arguments under which the module is built",
    ),
    "non-square": (
        "on a {}",
        "Validation batches are rectangular, and of many sizes: take the height and the width from the input, and pad "
        "it if the block needs a multiple of some size",
    ),
    "small image": (
        "it runs on a larger image, but on a {}",
        "Do not train or predict on images so small, or pad the map in forward()",
    ),
    "batch of one": (
        "it has a batch norm on a 1×1 map, which fails in training mode on a batch of one image",
        "Remove that norm, or use nn.GroupNorm(1, channels). ultralytics' Conv holds one: use nn.Conv2d in its place",
    ),
    "loss": ("the loss {}", NOT_KNOWN),
    "not finite": (
        "in training its output is not finite, so the loss is NaN",
        "Add a small epsilon to its divisions, roots and logs",
    ),
    "optimizer": ("the optimizer {}", "Store that weight in a plain dense form, or train with another `optimizer=`"),
    "muon": (
        "MuSGD, which optimizer=auto may pick, fails on {}: this trainer gives it to Muon, which needs 2-D or 4-D",
        f"In {muon.TRAINER}, change `{muon.FAULTY}` to `{muon.CORRECTED}`",
    ),
    "not trained": (
        "this trainer leaves {} out of the optimizer, so training never changes it",
        "Upgrade the checkout, or keep each parameter as the `weight` or `bias` of a module",
    ),
    "backward": ("its backward pass raises {}", "Replace in-place operations such as += with plain ones"),
    "no gradient": (
        "no gradient reaches {}, which can stop training on several GPUs",
        "Use them in forward(), or delete them",
    ),
    "hidden layers": (
        "torch does not see the weights that it keeps in {}, so they are never trained, nor moved to the GPU",
        "Keep layers in an nn.ModuleList or nn.ModuleDict, and tensors in an nn.Parameter or nn.ParameterList",
    ),
    "made in forward": (
        "it makes a new layer or parameter in each forward(), so those weights stay random, and are never trained",
        "Make it once in __init__, and keep it as an attribute",
    ),
    "frozen": ("the trainer will unfreeze {}", "Keep fixed values in buffers, with register_buffer"),
    "not repeatable": (
        "{} has no deterministic backward pass on CUDA, so runs with one seed may differ",
        "Compare models over several seeds; for pooling, mean() and amax() are repeatable",
    ),
    "deep copy": (
        "the trainer cannot copy it: {}",
        "Keep no computed tensor or open resource on the module, or detach() it",
    ),
    "save": ("it cannot be saved: {}", "Replace lambdas and local classes with classes at the top of a module"),
    "reload": (
        "its checkpoint does not load in a new process: {}",
        "Define every class at the top of a module in the checkout",
    ),
    "inplace": (
        "its output changes when ultralytics loads a checkpoint, which sets inplace=True on each activation",
        "An activation then overwrites a map that is still needed. Call a function such as F.relu(x) in its place",
    ),
    "fuse": (
        "its output changes after fuse(), which swaps {}'s forward for forward_fuse",
        "Hold a Conv instead of inheriting from it, or give forward_fuse the same steps",
    ),
    "fuse raises": (
        "fuse() swaps a Conv's forward for forward_fuse, which raises {}",
        "Hold a Conv instead of inheriting from it, or define a forward_fuse that fits this class",
    ),
    "export mode raises": (
        "export swaps a C2f's forward for forward_split, which raises {}",
        "Define a forward_split that fits this class",
    ),
    "five axes": (
        "a weight with 5 axes ({}) cannot be made channels-last, as recent releases do to train and predict",
        "Store it with its first two axes merged, and reshape() it in forward(); for a Conv3d, pass that to F.conv3d",
    ),
    "export mode": (
        "its output changes on export, which swaps {}'s forward for forward_split",
        "Give forward_split the same steps",
    ),
    "channels-last": ("its output changes in channels-last memory format", "Do not rely on the order in memory"),
    "half types": ("in a half-precision model, as validation uses, {}", SAME_TYPE),
    "half values": ("in half precision its output is wrong or not finite", FLOAT32),
    "autocast": ("under autocast its {} is not finite, which gives a NaN loss with amp=True", FLOAT32),
}
WARNINGS = {"frozen", "not repeatable", "small image"}
# These kinds quote an error, and their cure holds only for an error that says this.
SIGNS = {
    "backward": "in-?place",
    "deep copy": "graph leaves|pickle|deepcopy",
    "save": "[Pp]ickl|local object",
    "reload": "get attribute|has no attribute|No module named",
}
# The cure for any other exception, by what it says.
AFTER_ERROR = {
    "view size is not compatible": "Use reshape() in place of view()",
    r"\bHalf\b.*\b[Ff]loat\b|\b[Ff]loat\b.*\bHalf\b": SAME_TYPE,
}
# Where no class is seen to lose its `forward`, these are all that is known.
UNEXPLAINED = {"fuse": "its output changes after fuse()", "export mode": "its output changes on export"}
MUCH_MEMORY = 4e9


def fault_finding(graph: Graph, fault: FoundFault) -> Finding:
    row = row_of(graph, fault["row"])
    kind, detail = fault["kind"], fault["detail"]
    if kind == "raises":
        cure = next((cure for sign, cure in AFTER_ERROR.items() if re.search(sign, detail)), NOT_KNOWN)
        return at(row, fault["trial"], f"the {fault['trial']} test raises {detail}", cure)
    if kind in UNEXPLAINED and not detail:
        return at(row, kind, UNEXPLAINED[kind], NOT_KNOWN)
    cause, cure = VERDICTS[kind]
    if kind in SIGNS and not re.search(SIGNS[kind], detail):
        cure = NOT_KNOWN
    if kind == "unchanged" and row and graph.arguments_by_name(row).get("c3k") is False:
        cure = "Its module goes only inside a C3k: set the second argument to True, or write the plain block"
    if kind == "muon" and row and row.module in graph.checkout.injected_classes:
        cure = f"Run `yoloinject sync`, which corrects that line of {muon.TRAINER}"
    return at(row, kind.removesuffix(" raises"), cause.format(detail), cure, warning=kind in WARNINGS)


def memory_findings(
    graph: Graph, quadratic_bytes: Sequence[float], strides: Sequence[float | None], size: int, batch: int
) -> Iterator[Finding]:
    for row, kept, stride in zip(graph.rows, quadratic_bytes, strides, strict=False):
        if stride and stride <= FINE_STRIDE and kept * batch > MUCH_MEMORY:
            cause = (
                f"its memory grows with the square of the map's area: about {kept * batch / 1e9:,.0f} GB at stride "
                f"{stride:g}, for imgsz={size} and batch={batch}"
            )
            yield at(row, "memory", cause, "Move it to P4 or P5, or pool its keys", warning=True)
