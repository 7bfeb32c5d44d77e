"""Drop what would run at every import of ultralytics, and what no class needs: trial code, settings and registries."""

import ast
import re

from yoloinject.checkout.names import Definition, defined_by, mentions
from yoloinject.checkout.source import Source, Splice
from yoloinject.errors import Refusal
from yoloinject.user_modules.tidying.editing import edited, line_ranges, lines_of, replaced, without
from yoloinject.user_modules.tidying.outline import Outline, bound_by, imports_in, root_name, run_at_import


def without_main_blocks(source: Source) -> Source:
    return without(source, filter(_is_main_block, source.tree.body))


def _is_main_block(node: ast.stmt) -> bool:
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(node, ast.If) and ast.unparse(node.test).startswith(tests) and not node.orelse


def without_registries(source: Source) -> tuple[Source, list[str]]:
    """Drop decorators such as `@register_model`. They enter a class in another framework's list of models."""
    outline = Outline(source)
    decorators = [each for node in outline.definitions.values() for each in node.decorator_list if _registers(each)]
    if not decorators:
        return source, []
    # A registry stays if the code looks things up in it, or if it is one of the file's own functions.
    bodies = [part for node in outline.definitions.values() for part in node.body]
    in_use = set(outline.definitions).union(*map(mentions, bodies))
    dropped = [each for each in decorators if root_name(each) not in in_use]
    splices = []
    for each in dropped:
        start, end = source.line_start(each.lineno), source.line_end(each.end_lineno or each.lineno)
        splices.append(Splice(start, end, "\n" * source.text.count("\n", start, end)))
    names = dict.fromkeys(f"@{ast.unparse(each).partition('(')[0]}" for each in dropped)
    notes = [f"Dropped {', '.join(names)}: ultralytics does not use a registry."] if dropped else []
    return edited(source, splices), notes


def _registers(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).partition("(")[0].rpartition(".")[2].startswith("register")


def without_side_effects(source: Source) -> tuple[Source, list[str]]:
    outline = Outline(source)
    hiding = [node for node in outline.code if _hides_a_class(node, outline)]
    outline = Outline(without(source, hiding))
    needed = outline.with_needs(filter(_defines_something, outline.code))
    idle = [node for node in outline.code if node not in needed and not _is_inert(node, outline, needed)]
    noisy = [part for node in needed for part in run_at_import(node)[1:] if _acts_outside(part, outline)]
    for node in (*idle, *noisy):
        _ensure_classes_do_not_need(node, outline)
    splices = [replaced(outline.source, node, "") for node in idle]
    splices += [replaced(outline.source, node, "pass") for node in noisy]
    numbers = lines_of([*hiding, *idle, *noisy])
    note = f"Dropped {line_ranges(numbers, source.lines)}: code that would run at every import of ultralytics."
    return edited(outline.source, splices), [note] if numbers else []


def _ensure_classes_do_not_need(node: ast.stmt, outline: Outline) -> None:
    """Keeping `Conv.default_act = nn.GELU()` would change every model, and dropping it would change this file's."""
    match node:
        case ast.Assign([ast.Attribute(ast.Name(owner), attribute)]) if owner not in {*outline.own_names, "self"}:
            code = "\n".join(map(ast.unparse, outline.definitions.values()))
            is_used = re.search(rf"\b{owner}(\(|\.{attribute}\b)|\({owner}\)", code)
            if attribute == "default_act" or (is_used and attribute not in ("__repr__", "__str__", "extra_repr")):
                raise Refusal(
                    f"{outline.source.at(node.lineno)}: this line sets {owner}.{attribute} for every model, your "
                    "baseline too",
                    "Delete it, and give the value to your own layers, as in Conv(c1, c2, act=nn.GELU()).",
                )


def _hides_a_class(node: ast.stmt, outline: Outline) -> bool:
    """Find trial code such as `CBAM = CBAM(64)`."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Call() as call):
            return root_name(call) == name and isinstance(outline.definitions.get(name), ast.ClassDef)
    return False


def _defines_something(node: ast.stmt) -> bool:
    """Tell a class, or a function other than a `main()` that takes and gives nothing."""
    if isinstance(node, ast.FunctionDef):
        return bool(ast.unparse(node.args)) or any(isinstance(part, ast.Return) for part in ast.walk(node))
    return any(isinstance(part, Definition) for part in run_at_import(node))


def _is_inert(node: ast.stmt, outline: Outline, needed: list[ast.stmt]) -> bool:
    """Tell a statement that does nothing but name a value, such as a docstring, a constant or `__all__`."""
    if isinstance(node, ast.FunctionDef | ast.Pass):
        return True
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if not isinstance(node, ast.Assign | ast.AnnAssign) or not defined_by(node) or node.value is None:
        return False
    known = {each.binds for each in outline.imports}.union(*map(bound_by, needed))
    return mentions(node.value) <= known and not any(isinstance(part, ast.Call) for part in ast.walk(node))


def _acts_outside(node: ast.stmt, outline: Outline) -> bool:
    """Tell a statement that prints, or changes a setting of another package."""
    if imports_in(node) or outline.changed_by(node):
        return False
    if isinstance(node, ast.Assign):
        return not defined_by(node)
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
