"""What the source of a user's head says about it, and the class that goes around it."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from yoloinject.catalogue.manifest import RENAMED
from yoloinject.checkout.head_support import WRAPPER, HeadCall, head_call
from yoloinject.checkout.names import assigned_attributes, defined_by, mentions
from yoloinject.checkout.source import Splice
from yoloinject.model.heads import HEADS, head_by_name
from yoloinject.probes.messages.in_use import FROZEN_TO_BUFFERS, InUse
from yoloinject.templates import render
from yoloinject.user_modules.in_use import UNTRIED
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.words import OwnOptions

# A copy is known by what it holds. The first that matches wins.
COPIED_FROM = {"proto": "Segment", "kpt_shape": "Pose", "ne": "OBB"}
# What the heads of 8.3 return after their maps, under the names that 8.4 has for them.
EXTRA_OUTPUTS = {"segment": ("mask_coefficient", "proto"), "pose": ("kpts",), "obb": ("angle",)}
BRANCHES = ("cv2", "cv3")


@dataclass(frozen=True)
class OwnHead:
    file: OwnFile
    own_name: str  # as the user's file has it
    settings: tuple[str, ...]  # from `add --set`

    @cached_property
    def lineage(self) -> list[ast.ClassDef]:
        return self.file.ancestry(self.own_name)[0]

    @cached_property
    def call(self) -> HeadCall:
        return head_call(self.lineage)

    @property
    def defaults(self) -> dict[str, object]:
        values = OwnOptions(settings=self.settings).values
        return {each.name: values[each.name] for each in self.call.options if each.name in values}

    @cached_property
    def _stock_ancestor(self) -> str:
        checkout = self.file.checkout
        ancestors = (name for base in self.file.ancestry(self.own_name)[1] for name in checkout.lineage(base))
        return next((name for name in ancestors if name in HEADS), "")

    @property
    def is_copy(self) -> bool:
        return not self._stock_ancestor

    @property
    def is_head(self) -> bool:
        """Tell whether it derives from a stock head, or keeps the attributes by which ultralytics drives one."""
        return not self.is_copy or (self.holds("nc") and self.holds("nl") and self.defines("forward"))

    @property
    def has_anchors(self) -> bool:
        return any(each.name == "anchors" for each in self.file.parameters(self.own_name))

    @property
    def parent(self) -> str:
        """Return the stock head whose place it takes."""
        if self._stock_ancestor not in ("", "Detect"):
            return self._stock_ancestor
        return next((stock for attribute, stock in COPIED_FROM.items() if self.holds(attribute)), "Detect")

    def holds(self, attribute: str) -> bool:
        return any(["self", attribute] in assigned_attributes(node) for node in self.lineage)

    def defines(self, method: str) -> bool:
        return any(method in defined_by(statement) for node in self.lineage for statement in node.body)

    @cached_property
    def _attributes(self) -> set[str]:
        return {node.attr for each in self.lineage for node in ast.walk(each) if isinstance(node, ast.Attribute)}

    @property
    def is_for_named_outputs(self) -> bool:
        """Tell whether it is written for the heads of 8.4, which give the loss a dict."""
        takes_end2end = any(each.name == "end2end" for each in self.file.parameters(self.own_name))
        return takes_end2end or self.defines("forward_head") or "forward_head" in self._attributes

    @property
    def needs_older_detect(self) -> bool:
        """Tell whether it relies on a part of Detect that 8.4 has changed. A plain copy brings all that it needs."""
        if self.is_for_named_outputs:
            return False
        is_end2end = any(ast.unparse(line) == "end2end = True" for node in self.lineage for line in node.body)
        return is_end2end or (not self.is_copy and (self.defines("forward") or self.defines("_inference")))

    # The class that goes around it

    @property
    def is_wrapped(self) -> bool:
        return any(node.name == WRAPPER for node in self.lineage)

    @property
    def name(self) -> str:
        """A copy that kept the name Detect cannot have it in a yaml, where that means the stock head."""
        if not self.file.is_stock(self.own_name):
            return self.own_name
        return self.own_name + RENAMED

    @property
    def row_name(self) -> str:
        """Return the name that `yaml` writes. ultralytics must find the task's word in it, and no other task's."""
        if head_by_name(self.name) == HEADS[self.parent]:
            return self.name
        rest = re.sub("classify|detect|semantic|segment|pose", "", self.name, flags=re.IGNORECASE)
        return f"{self.parent}_{rest.strip('_') or 'Own'}"

    @property
    def shield(self) -> str:
        """ultralytics tests for the stock head, so the wrapper derives from it. Return what keeps its code out."""
        if self._stock_ancestor == self.parent:
            return ""
        return "_Copy" if self.is_copy else "_OnlyDetect"

    @property
    def extra_outputs(self) -> tuple[str, ...]:
        return EXTRA_OUTPUTS.get(HEADS[self.parent].task, ())

    @property
    def gives_centres(self) -> bool:
        """Tell whether it decodes its boxes itself, and knows nothing of the exporter's `xyxy` flag."""
        decodes = any("dist2bbox" in mentions(node) for node in self.lineage)
        return decodes and "xyxy" not in self._attributes and HEADS[self.parent].task != "obb"

    @cached_property
    def hides_branches(self) -> bool:
        """Tell whether it is a copy whose cv2 and cv3 would stop load(), which expects a Sequential for each level."""
        values = [
            statement.value
            for node in self._family
            for statement in ast.walk(node)
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in ("self.cv2", "self.cv3")
        ]
        built = [ast.unparse(value) for value in values if not isinstance(value, ast.Constant)]
        are_stock_like = built and all(re.match(r"[\w.]*ModuleList\(+\[?[\w.]*Sequential\(", each) for each in built)
        return self.is_copy and not are_stock_like

    @property
    def _family(self) -> list[ast.ClassDef]:
        """Return the classes that have its oldest ancestor. They use each other's attributes."""
        return [node for name, node in self.file.classes.items() if self.lineage[-1] in self.file.ancestry(name)[0]]

    @property
    def splices(self) -> list[Splice]:
        """Give hidden branches other names: `self.cv2` becomes `self.own_cv2`. bias_init says `m` for self."""
        splices = []
        for node in (node for each in self._family if self.hides_branches for node in ast.walk(each)):
            match node:
                case ast.Attribute(ast.Name("self" | "m"), attribute) if attribute in BRANCHES:
                    start = self.file.source.span(node)[1] - len(attribute)
                    splices.append(Splice(start, start, "own_"))
        return splices


def wrappers(heads: list[OwnHead]) -> str:
    parents = sorted({"Detect", *(head.parent for head in heads if head.shield)})
    in_use: InUse = {**UNTRIED, "needs_own_inplace": True}  # no trial tests a head for this, and the guard does no harm
    return render(
        "own_heads.py",
        wrapper=WRAPPER,
        heads=heads,
        parents=parents,
        in_use=in_use,
        frozen_to_buffers=FROZEN_TO_BUFFERS,
    )
