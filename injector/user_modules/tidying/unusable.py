"""Leave out the code that needs something which is not there, so that the rest of the file can be used."""

import ast
from collections.abc import Collection, Iterator

from yoloinject.checkout.names import Definition, defined_by, mentions
from yoloinject.checkout.source import Source, Splice
from yoloinject.errors import Refusal
from yoloinject.plan.scopes import global_reads
from yoloinject.user_modules.tidying.editing import edited, first_line, lines_of, replaced, without
from yoloinject.user_modules.tidying.origins import Beside, Origins
from yoloinject.user_modules.tidying.outline import Import, Outline, bound_by, imports_in, root_name, run_at_import

# torch or ultralytics calls these, though the file itself may not.
CALLED_FROM_OUTSIDE = ("_", "forward", "backward", "symbolic", "fuse", "train", "bias_init", "switch_to_deploy")
LEAST_SHARE = 0.25  # where the classes that remain are shorter than this, they are not what the file is about


class Lacks:
    """Finds the first thing that a statement needs, directly or not, and that is not there."""

    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self._direct: dict[ast.stmt, Refusal | None] = {}

    def of(self, file: Outline, node: ast.stmt) -> Refusal | None:
        return next(filter(None, (self._directly(file, each) for each in file.with_needs([node]))), None)

    def of_name(self, file: Outline, name: str) -> Refusal | None:
        for origin in self.origins.of_name(file, name):
            if isinstance(origin, Refusal):
                return origin
            if isinstance(origin, Beside):
                for maker in origin.file.makers[origin.name]:
                    if lack := self.of(origin.file, maker):
                        return lack
        return None

    def inside(self, file: Outline, node: ast.stmt) -> Refusal | None:
        """Look at the imports that a function always runs. One under `if` or `try` is the file's own business."""
        functions = [part for part in ast.walk(node) if isinstance(part, ast.FunctionDef)]
        for wanted in (each for function in functions for part in function.body for each in imports_in(part)):
            origin = self.origins.of_import(file, wanted)
            if isinstance(origin, Beside):
                cause = f"{file.source.at(wanted.line)}: `{wanted}` is inside a function, and names a file of yours"
                return Refusal(cause, "Move that line to the top of the file.")
            if isinstance(origin, Refusal) and wanted.package != "ultralytics":
                return origin
        return None

    def _directly(self, file: Outline, node: ast.stmt) -> Refusal | None:
        if node not in self._direct:
            self._direct[node] = None  # files may import each other
            lacks = [self.of_name(file, name) for name in sorted(file.reads(node))]
            lacks += [self.inside(file, node), self._tried(file, node), self._fallback(file, node)]
            self._direct[node] = next(filter(None, lacks), None)
        return self._direct[node]

    def _fallback(self, file: Outline, node: ast.stmt) -> Refusal | None:
        """Find an import under `try` that fails, where the one under `except` fails too."""
        if not isinstance(node, ast.Try) or not node.handlers:
            return None
        return self._failing_import(file, node.handlers[0].body) and self._failing_import(file, node.body)

    def _failing_import(self, file: Outline, body: list[ast.stmt]) -> Refusal | None:
        origins = (self.origins.of_import(file, each) for node in body for each in imports_in(node) if each.name != "*")
        return next((origin for origin in origins if isinstance(origin, Refusal)), None)

    def _tried(self, file: Outline, node: ast.stmt) -> Refusal | None:
        """Find a name that a constructor always calls, where only an import under `try` gives it, and that fails."""
        methods = [part for part in getattr(node, "body", []) if getattr(part, "name", "") == "__init__"]
        values = [part.value for method in methods for part in method.body if isinstance(part, ast.Assign)]
        for name in (root_name(value) for value in values if isinstance(value, ast.Call)):
            parts = [part for maker in file.makers.get(name, []) for part in run_at_import(maker)]
            has_fallback = any(
                name in defined_by(part) and not imports_in(part) and not _is_none(part) for part in parts
            )
            imports = [each for part in parts for each in imports_in(part) if each.binds == name]
            origins = [self.origins.of_import(file, each) for each in imports]
            lacks = [origin for origin in origins if isinstance(origin, Refusal)]
            if lacks and lacks == origins and not has_fallback:
                return lacks[0]
        return None


def _is_none(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.value) == "None"


def without_idle_methods(source: Source, origins: Origins) -> tuple[Source, list[str]]:
    """Drop a method that nothing calls, such as `flops`, if it needs something that is not there."""
    file, lacks = Outline(source), Lacks(origins)
    called = {part.attr for part in ast.walk(source.tree) if isinstance(part, ast.Attribute)}
    called |= {str(part.value) for part in ast.walk(source.tree) if isinstance(part, ast.Constant)}  # for getattr
    splices, notes = [], []
    for owner, method in _methods(file):
        if method.name in called or method.name.startswith(CALLED_FROM_OUTSIDE) or method.name in mentions(owner):
            continue
        needs = [maker for name in global_reads(method) for maker in file.makers.get(name, []) if maker is not owner]
        found = [lacks.of_name(file, name) for name in sorted(global_reads(method))]
        found += [lacks.inside(file, method), *(lacks.of(file, each) for each in needs)]
        if lack := next(filter(None, found), None):
            splices.append(replaced(source, method, "pass" if method is owner.body[0] else ""))
            notes.append(f"Dropped {owner.name}.{method.name}, which nothing calls: {lack.cause}.")
    return edited(source, splices), notes


def with_optional_imports(source: Source, origins: Origins) -> tuple[Source, list[str]]:
    """Where only an option of a constructor needs a missing package, import the package there."""
    file = Outline(source)
    lost = [each for each in file.imports if each.package and not origins.libraries.has(each.package)]
    splices, notes = [], []
    for wanted in lost:
        if not isinstance(origins.of_import(file, wanted), Refusal):
            continue
        for owner, method in _methods(file):
            uses = list(_optional_uses(method, wanted)) if method.name == "__init__" else []
            for use in uses:
                start = source.span(use)[0]
                splices.append(Splice(start, start, f"{wanted}; "))
            if uses:
                notes.append(f"An option of {owner.name} needs {wanted.package}, which is not installed.")
    return edited(source, splices), notes


def _optional_uses(method: ast.FunctionDef, wanted: Import) -> Iterator[ast.stmt]:
    """Yield the statements that use a name, if each of them is a simple one below an `if`."""
    below_if = {
        part for node in ast.walk(method) if isinstance(node, ast.If) for each in node.body + node.orelse
        for part in ast.walk(each)
    }  # fmt: skip
    simple = [part for part in ast.walk(method) if isinstance(part, ast.Assign | ast.Expr) and part in below_if]
    covered = {part for node in simple for part in ast.walk(node)}
    uses = [part for part in ast.walk(method) if isinstance(part, ast.Name) and part.id == wanted.binds]
    if covered.issuperset(uses):
        yield from (node for node in simple if wanted.binds in mentions(node))


def _methods(file: Outline) -> Iterator[tuple[ast.ClassDef, ast.FunctionDef]]:
    for owner in file.code:
        if isinstance(owner, ast.ClassDef):
            yield from ((owner, node) for node in owner.body if isinstance(node, ast.FunctionDef))


def without_unusable(source: Source, origins: Origins, wanted: Collection[str]) -> tuple[Source, list[str]]:
    """Refuse the file if that leaves out a `wanted` name, the class with the file's name, or nearly all of it."""
    file, lacks = Outline(source), Lacks(origins)
    unusable = {node: lack for node in file.code if (lack := lacks.of(file, node))}
    if not unusable:
        return source, []
    meant: list[ast.stmt] = [node for name, node in file.definitions.items() if name in wanted]
    meant = meant or [node for node in file.code if _is_namesake(node, source)]
    # Alone, the parts of a class that is left out would pass for the file's modules.
    parts = file.with_needs(node for node in unusable if isinstance(node, ast.ClassDef))
    others = [node for node in file.code if node not in parts and node not in unusable]
    kept = file.with_needs([*meant, *(node for node in others if isinstance(node, ast.ClassDef))])
    lost_classes = [node for node in unusable if isinstance(node, ast.ClassDef)]
    if failed := [node for node in meant if node in unusable]:
        raise unusable[failed[0]]
    is_a_leftover = len(lines_of(filter(_is_module, kept))) < LEAST_SHARE * len(lines_of(parts))
    if not meant and is_a_leftover:
        raise unusable[lost_classes[-1]]
    dropped = {*unusable, *(node for node in parts if node not in kept)}
    dropped |= {node for node in others if node not in kept and dropped.intersection(file.with_needs([node]))}
    if dropped.issuperset(file.definitions.values()):
        raise next(iter(unusable.values()))
    return without(source, dropped), _notes(unusable)


def _is_namesake(node: ast.stmt, source: Source) -> bool:
    return isinstance(node, ast.ClassDef) and node.name.lower() == source.path.stem.lower().replace("_", "")


def _is_module(node: ast.stmt) -> bool:
    bases = [ast.unparse(base).rpartition(".")[2] for base in getattr(node, "bases", [])]
    return bool(set(bases) - {"Function", "object", "Enum"})


def _notes(unusable: dict[ast.stmt, Refusal]) -> list[str]:
    names: dict[str, list[str]] = {}
    for node, lack in unusable.items():
        title = node.name if isinstance(node, Definition) else min(bound_by(node), default=f"line {first_line(node)}")
        names.setdefault(str(lack), []).append(title)
    return [f"Left out {', '.join(titles)}: {why}" for why, titles in names.items()]
