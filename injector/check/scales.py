"""A line of `scales` with more or fewer values than this checkout's parser takes. Some forks have a fourth."""

import ast
from collections.abc import Iterator

from yoloinject.check.findings import Finding
from yoloinject.model.document import line_of
from yoloinject.model.graph import Graph

USUAL_LIMIT = 1024


def scale_findings(graph: Graph) -> Iterator[Finding]:
    document, forms = graph.model.document, list(_forms(graph.checkout.parser.main.function))
    if not forms or not document.scales:
        return
    names, lines = forms[0], {key.value: line_of(key) for key, _ in document.nodes["scales"].value}
    for letter, values in document.scales.items():
        if any(len(form) == len(values) or any(name.startswith("*") for name in form) for form in forms):
            continue
        cause = f"scale {letter} has {len(values)} values, but parse_model takes {len(names)}: {', '.join(names)}"
        if len(values) > len(names):
            cure = f"Write `{letter}: {values[: len(names)]}`"
        elif names[len(values) :] == ["max_channels"]:
            most = max(USUAL_LIMIT, *(output.width or 0 for maps in graph.outputs for output in maps))
            cure = f"Write `{letter}: {[*values, most]}`"
        else:
            cure = f"Add {' and '.join(names[len(values) :])}, as in this checkout's own yamls"
        yield Finding("scales", cause, cure, line=lines.get(letter), warning=letter != graph.model.scale)


def _forms(function: ast.FunctionDef) -> Iterator[list[str]]:
    """Yield the names on the left of each `depth, width, max_channels = scales[scale]`."""
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Subscript(ast.Name("scales"))):
                yield [ast.unparse(each) for each in targets]
