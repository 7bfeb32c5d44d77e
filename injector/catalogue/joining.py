"""Join an entry that is written as several files into the one file that a checkout gets."""

import ast
import sys
import textwrap
from pathlib import Path

SHARED = "_shared"


def joined(main: Path) -> str:
    """Return a file's text, after that of the neighbouring files that it imports. All their imports move to the top."""
    files = _in_order(main)
    if len(files) == 1:
        return main.read_text(encoding="utf-8")
    imports: dict[str, list[str]] = {}  # the names that each statement takes, by how it begins
    bodies = []
    for file in files:
        text = file.read_text(encoding="utf-8")
        tree = ast.parse(text)
        heading = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in heading:
            if isinstance(node, ast.Import):
                imports[ast.unparse(node)] = []
            elif not _sibling(file, node):
                start = f"from {'.' * node.level}{node.module} import"
                imports[start] = sorted({*imports.get(start, []), *map(ast.unparse, node.names)})
        lines = text.splitlines()[(heading or tree.body[:1])[-1].end_lineno :]
        title = "" if file == main else textwrap.indent(ast.get_docstring(tree) or "", "# ", lambda _: True) + "\n\n"
        bodies.append(title.replace("# \n", "#\n") + "\n".join(lines).strip("\n"))

    groups: dict[int, list[str]] = {}
    for start in sorted(imports, key=lambda start: (start.startswith("from"), start)):
        groups.setdefault(_group(start), []).append(f"{start} {', '.join(imports[start])}".rstrip())
    docstring = f'"""{ast.get_docstring(ast.parse(main.read_bytes()))}\n"""'
    top = "\n\n".join([docstring, *("\n".join(groups[group]) for group in sorted(groups))])
    return top + "\n\n" + "\n\n\n".join(bodies) + "\n"


def _in_order(file: Path) -> list[Path]:
    """Return the files that one needs, each before those that import it, and then itself."""
    text = file.read_text(encoding="utf-8")
    imports = [node for node in ast.parse(text).body if isinstance(node, ast.ImportFrom)] if "from ." in text else []
    siblings = filter(None, (_sibling(file, node) for node in imports))
    return list(dict.fromkeys([*(needed for sibling in siblings for needed in _in_order(sibling)), file]))


def _sibling(file: Path, node: ast.ImportFrom) -> Path | None:
    """Return the file that an import names, if it is beside this one or is code that the catalogue's entries share."""
    package, _, name = (node.module or "").rpartition(".")
    if node.level == 2 and package == SHARED:
        path = file.parent.parent / SHARED / f"{name}.py"
        return path if path.is_file() else None
    path = file.with_name(f"{node.module}.py")
    return path if node.level == 1 and path.is_file() else None


def _group(statement: str) -> int:
    package = statement.split()[1].partition(".")[0]
    if package == "__future__":
        return 0
    if package in sys.stdlib_module_names:
        return 1
    return 3 if package in ("", "ultralytics") else 2
