"""Let a model's yaml choose its loss, by three insertions. No stock line changes, and a stock yaml reaches no new code.

The statements are a stored format: `remove` knows them by the two functions' names.
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.criterion import files_holding
from yoloinject.checkout.names import mentions, statements
from yoloinject.checkout.parser import Loop
from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.imports import after_imports
from yoloinject.edits.lines import after_line, delete_lines
from yoloinject.errors import Refusal
from yoloinject.modules.loss.options import GUARD, KEY

PREPARE, USE = "prepare_injected_loss", "use_injected_loss"


@dataclass(frozen=True)
class HookLoss(Edit):
    key: str

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["HookLoss"]) -> Splices:
        tasks, criterion = checkout.tasks, checkout.criterion
        injected = checkout.injected_path(edits[0].key).with_suffix("").relative_to(checkout.package)

        splices: Splices = {tasks: [], criterion.source: []}
        if not checkout.names.bound(tasks, PREPARE) or not checkout.names.bound(tasks, GUARD):
            statement = f"from .{'.'.join(injected.parts[1:])} import {GUARD}, {PREPARE}  # noqa: F401"
            splices[tasks].append(after_imports(tasks, checkout.imports(tasks, checkout.exports), statement))
        for loop in checkout.parser.loops:
            if PREPARE not in mentions(loop.function):
                splices[tasks] += _prepare_after(loop, checkout)

        source, constructor = criterion.source, criterion.constructor
        if USE not in mentions(constructor):
            own, model = criterion.parameters[:2]
            outer = source.indent(constructor.body[0].lineno)
            inner = outer + outer.removeprefix(source.indent(constructor.lineno))
            dots = "." * len(source.path.relative_to(checkout.package).parts)
            lines = [
                f'{outer}if "{KEY}" in getattr({model}, "yaml", ()):  # the yaml chooses its own loss',
                f"{inner}from {dots}{'.'.join(injected.parts)} import {USE}  # here, or it would be a cycle",
                "",
                f"{inner}{USE}({own}, {model})",
            ]
            splices[source].append(after_line(source, last_line(constructor), "\n".join(lines)))
        return splices

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["HookLoss"], *, force: bool) -> Splices:
        stems = {checkout.injected_path(edit.key).stem for edit in edits}
        tasks = checkout.tasks
        imports = [node for node in tasks.tree.body if _imports(node, PREPARE, stems)]
        hooks = {source: _hooks(source, stems) for source in files_holding(checkout, USE.encode())}
        if not imports and not any(hooks.values()):
            return {}  # these modules are not the losses

        for source, found in hooks.items():
            edited = [hook for hook in found if len(hook.body) != 2 or hook.orelse]
            if edited and not force:
                raise Refusal(
                    f"{source.at(edited[0].lineno)}: this `if` has your edits",
                    "Save a copy if you want them, then run `yoloinject remove` with --force.",
                )
        calls = [node for node in ast.walk(tasks.tree) if isinstance(node, ast.Expr) and PREPARE in mentions(node)]
        doomed: dict[Source, Sequence[ast.stmt]] = {tasks: [*imports, *calls], **hooks}
        return {
            source: [delete_lines(source, node.lineno, last_line(node)) for node in nodes]
            for source, nodes in doomed.items()
        }


def _prepare_after(loop: Loop, checkout: Checkout) -> list[Splice]:
    tasks, parameters = checkout.tasks, [each.arg for each in loop.function.args.args]
    if "layers" in mentions(loop.node) and "d" in parameters:
        call = f"{tasks.indent(loop.node.lineno)}{PREPARE}(d, layers[-1])  # does nothing for a stock yaml"
        return [after_line(tasks, last_line(loop.node), call)]
    if loop is checkout.parser.main:
        raise Refusal(
            f"{tasks.at(loop.node.lineno)}: this parser has no `d` or no `layers`, which the losses need",
            "Give the yaml and the list of layers ultralytics' own names.",
        )
    return []


def _imports(node: ast.stmt, name: str, stems: set[str]) -> bool:
    if not isinstance(node, ast.ImportFrom):
        return False
    return (node.module or "").rpartition(".")[2] in stems and name in (alias.name for alias in node.names)


def _hooks(source: Source, stems: set[str]) -> list[ast.If]:
    functions = (node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef))
    conditions = (node for function in functions for node in statements(function) if isinstance(node, ast.If))
    return [node for node in conditions if any(_imports(inner, USE, stems) for inner in node.body)]
