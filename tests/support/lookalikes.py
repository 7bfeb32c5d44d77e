"""Small stand-ins for a checkout's three files, in the shapes that releases and forks take."""

import ast
import builtins
import textwrap

IMPORT = "from ultralytics.nn.modules import Bottleneck, C2f, C3k2, Concat, Conv, Detect, GhostConv\n"
WIDTH = "{Conv, GhostConv, Bottleneck, C2f, C3k2}"
BLOCK = """\
from .conv import Conv

__all__ = ("Bottleneck", "C2f", "C3k2")


class Bottleneck: ...
class C2f: ...
class C3k(C2f): ...
class C3k2(C2f): ...
"""
CONV = "class Conv:\n    def forward_fuse(self): ...\nclass GhostConv: ...\nclass Concat: ...\nclass CBAM: ...\n"
INIT = """\
from .block import Bottleneck, C2f, C3k2
from .conv import CBAM, Concat, Conv, GhostConv
from .head import Detect

__all__ = ("Bottleneck", "C2f", "C3k2", "CBAM", "Concat", "Conv", "Detect", "GhostConv")
"""


def parser(
    width=WIDTH,
    repeat="m in {C2f, C3k2}",
    rule="m is C3k2",
    *,
    top="",
    local="",
    first="",
    inner="",
    later="",
    imports=IMPORT,
):
    """Return a tasks.py. `first` and `later` are branches before and after the width branch; `inner` goes inside it."""

    def block(code, depth):
        return textwrap.indent(textwrap.dedent(code), "    " * depth) + "\n" if code else ""

    return f"""\
{imports}{block(top, 0)}

def parse_model(d, ch, scale):
{block(local, 1)}    legacy, layers = True, []
    for i, (f, n, m, args) in enumerate(d):
        m = globals()[m]
{block(first, 2)}        {"elif" if first else "if"} m in {width}:
            c2 = args[0] // 4
            args = [ch[f], c2, *args[1:]]
            if {repeat}:
                args.insert(2, n)
                n = 1
            if {rule}:
                legacy = False
                if scale in "mlx":
                    args[3] = True
{block(inner, 3)}{block(later, 2)}        elif m is Concat:
            c2 = sum(ch[x] for x in f)
        else:
            c2 = ch[f]
        layers.append((m(*args), n, c2, legacy))
    return layers
"""


def lookalike(folder, tasks=None, name="ultralytics", **files):
    """Write a package and return its folder. `files` are those of nn/modules by stem; bytes are written as they are."""
    package = folder / name
    texts = {"block": BLOCK, "conv": CONV, "head": "class Detect: ...\n", "__init__": INIT, **files}
    paths = {f"nn/modules/{stem}.py": text for stem, text in texts.items()}
    paths |= {"__init__.py": '__version__ = "1.0.0"\n', "nn/__init__.py": "", "nn/tasks.py": tasks or parser()}
    for path, text in paths.items():
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return package


def tasks_of(package):
    return (package / "nn" / "tasks.py").read_text(encoding="utf-8-sig", errors="replace")


def treatment(package, name, row=(-1, 3, [256, False]), function="parse_model", **values):
    """Run the parser itself on one row, with a recorder for each class, and return what it did at two scales."""
    tree = ast.parse(tasks_of(package))
    imported = [alias.name for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names]
    tree.body = [node for node in tree.body if not isinstance(node, ast.ImportFrom)]
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - set(vars(builtins))
    stock = named & {"Bottleneck", "C2f", "C3k2", "Concat", "Conv", "GhostConv", "Other"}
    space = {each: type(each, (), {"__new__": lambda cls, *arguments: arguments}) for each in {*imported, *stock}}
    space |= values
    exec(compile(tree, "tasks.py", "exec"), space)
    sources, repeats, arguments = row
    return [space[function]([(sources, repeats, name, list(arguments))], [8, 16, 32], scale) for scale in "nm"]
