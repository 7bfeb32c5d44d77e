"""Make a test in the parser say of a new class what it says of the class's parent; and undo that.

No state is kept, so the way back must show in the text:

    m is A       <->  m in {A, New}
    m == A       <->  m in [A, New]
    m in FAMILY  <->  m in {*FAMILY, New}
    m in {A}     <->  m in {New, A}       the new name goes first, to tell this from `m is A`
"""

import ast
from collections.abc import Collection, Mapping, Sequence

import libcst as cst

from yoloinject.checkout.members import Display
from yoloinject.checkout.parser import ClassTest
from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.edits.fragments import extend, rewrite, shorten
from yoloinject.edits.sequences import Items, Margin


def join_tests(source: Source, joining: Mapping[ClassTest, Sequence[str]], injected: Collection[str]) -> list[Splice]:
    """Add names to tests. `injected` holds the names that earlier runs may have added."""
    splices = []
    displays: dict[Display, dict[str, None]] = {}  # several tests may read one variable
    for test, names in joining.items():
        if test.display:
            displays.setdefault(test.display, {}).update(dict.fromkeys(names))
        else:
            splices.append(_widen(source, test.node, names))
    for display, new in displays.items():
        alone = not isinstance(display, ast.Tuple) and _others(display, injected) == display.elts[-1:]
        splices.append(extend(source, display, _elements(list(new)), before_last=alone))
    return splices


def leave_tests(source: Source, tests: Sequence[ClassTest], names: Collection[str]) -> list[Splice]:
    splices = {}
    for test in tests:
        display = test.display
        # A display that would be left empty is no edit of ours.
        if display and (others := _others(display, names)) and others != display.elts:
            widened = display is test.node.comparators[0] and not isinstance(display, ast.Tuple)
            if widened and others == display.elts[:1]:
                splices[display] = rewrite(source, test.node, _narrow)
            else:
                splices[display] = shorten(source, display, names)
    return list(splices.values())


def _others(display: Display, names: Collection[str]) -> list[ast.expr]:
    return [item for item in display.elts if not (isinstance(item, ast.Name) and item.id in names)]


def _elements(names: Sequence[str]) -> list[cst.Element]:
    return [cst.Element(cst.Name(name)) for name in names]


def _widen(source: Source, node: ast.Compare, names: Sequence[str]) -> Splice:
    operand = node.comparators[0]
    hang = source.indent(operand.lineno).ljust(operand.col_offset + 1)
    margin = Margin((operand.end_col_offset or 0) + 2, hang, source.newline(last_line(operand)))

    def edit(comparison: cst.Comparison) -> cst.Comparison:
        old, value = comparison.comparisons[0].operator, comparison.comparisons[0].comparator
        first = cst.StarredElement(value) if isinstance(old, cst.In | cst.NotIn) else cst.Element(value)
        items = Items(cst.List([first]) if isinstance(old, cst.Equal | cst.NotEqual) else cst.Set([first]))
        items.append(_elements(names), margin)
        negated = isinstance(old, cst.IsNot | cst.NotEqual | cst.NotIn)
        return _compare(comparison, cst.NotIn if negated else cst.In, items.node())

    return rewrite(source, node, edit)


def _narrow(comparison: cst.Comparison) -> cst.Comparison:
    operator, group = comparison.comparisons[0].operator, comparison.comparisons[0].comparator
    assert isinstance(group, cst.Set | cst.List)
    first, negated = group.elements[0], isinstance(operator, cst.NotIn)
    if isinstance(first, cst.StarredElement):
        return _compare(comparison, type(operator), first.value)
    if isinstance(group, cst.List):
        return _compare(comparison, cst.NotEqual if negated else cst.Equal, first.value)
    return _compare(comparison, cst.IsNot if negated else cst.Is, first.value)


def _compare(comparison: cst.Comparison, kind: type[cst.BaseCompOp], value: cst.CSTNode) -> cst.Comparison:
    """Swap a comparison's operator and operand, and keep its spacing."""
    old = comparison.comparisons[0].operator
    before, after = (getattr(old, side) for side in ("whitespace_before", "whitespace_after"))
    assert isinstance(value, cst.BaseExpression)
    # `m==A` has no room for a word: it becomes `m in[A, New]`, and the missing space marks it for the way back.
    if before.empty and kind in (cst.In, cst.NotIn):
        before = cst.SimpleWhitespace(" ")
    elif after.empty and kind in (cst.Equal, cst.NotEqual):
        before = after
    elif after.empty and not isinstance(value, cst.Set | cst.List) and not value.lpar:
        after = cst.SimpleWhitespace(" ")
    operator = old if isinstance(old, kind) else kind()
    target = cst.ComparisonTarget(operator.with_changes(whitespace_before=before, whitespace_after=after), value)
    return comparison.with_changes(comparisons=[target])
