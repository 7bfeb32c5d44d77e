"""Every shape of checkout that must be handled, as arguments to `lookalike`."""

import codecs

from tests.support.lookalikes import BLOCK, IMPORT, INIT, WIDTH, parser

ONE_A_LINE = """{
            Conv,  # the plain one
            GhostConv,
            Bottleneck,
            C2f,
            C3k2,  # 新增
            # more to come
        }"""
PACKED = """(Conv, GhostConv,  # convolutions
                 Bottleneck, C2f, C3k2)"""
SECOND_PARSER = """

def parse_streams(d, ch, scale):
    layers = []
    for f, n, m, args in d:
        m = globals()[m]
        if m in (Conv, C3k2):
            c2 = args[0] // 2
            args = [ch[f], c2, *args[1:]]
            if m is C3k2:
                args.insert(2, n)
        layers.append(m(*args))
    return layers
"""

PARSERS = {
    "inline set": parser(),
    "one name a line, with comments": parser(ONE_A_LINE),
    "one name a line, no trailing comma": parser(ONE_A_LINE.replace("C3k2,", "C3k2")),
    "packed tuple": parser(PACKED),
    "trailing comma": parser("(Conv, GhostConv, Bottleneck, C2f, C3k2, )"),
    "variable": parser("scaled", local=f"scaled = frozenset({WIDTH})"),
    "module-level variable": parser("SCALED", top=f"SCALED = frozenset({WIDTH})"),
    "starred lists": parser("{Conv, GhostConv, Bottleneck, *EXTRA}", "m in (*EXTRA,)", top="EXTRA = [C2f, C3k2]"),
    "concatenation": parser("(Conv, GhostConv, Bottleneck, C2f) + FAMILY", top="FAMILY = (C3k2,)"),
    "union with a conditional family": parser(
        "scaled",
        rule="m in FAMILY",
        top="FAMILY: tuple = (C3k2,)\nif Conv:\n    FAMILY = FAMILY + (Other,)",
        local="scaled = frozenset({Conv, GhostConv, Bottleneck, C2f} | set(FAMILY))",
    ),
    "variable built from another": parser(
        "scaled",
        local="convs = {Conv, GhostConv}\nscaled = convs | {Bottleneck, C2f, C3k2}",
        inner="if m in convs:\n    n = 7",
    ),
    "variable added to": parser("scaled", local="scaled = {Conv, GhostConv, Bottleneck}\nscaled.update({C2f, C3k2})"),
    "a name twice, and a dotted one": parser("{Conv, Conv, GhostConv, Conv.mro, Bottleneck, C2f, C3k2, C2f}"),
    "a later registry that cannot be read": parser(later="elif m in dict.fromkeys([]):\n    c2 = 1"),
    "a later branch that scales too": parser(later="elif m in {Other}:\n    c2 = args[0] // 4"),
    "deny list without the parent": parser(inner="if m not in {*DENIED}:\n    n += 10", top="DENIED = [Other]"),
    "deny list with the parent": parser(inner="if m not in {*DENIED}:\n    n += 10", top="DENIED = [C2f]"),
    "repeat set without a host": parser(repeat="m in {C3k2}"),
    "rule as a set": parser(rule="m in {C3k2, Other}"),
    "rule as a set of one": parser(rule="m in {C3k2}"),
    "rule as a tuple of one": parser(rule="m in (C3k2,)"),
    "rule as a list of one": parser(rule="m in [C3k2]"),
    "rule with equals": parser(rule="m == C3k2"),
    "rule with equals and no spaces": parser(rule="m==C3k2"),
    "rule with is not": parser(rule="not (m is not C3k2)"),
    "rule with not equals": parser(rule="not m != C3k2"),
    "rule with or": parser(rule="m is Other or m is C3k2"),
    "rule over two lines": parser(rule="(m\n                    is C3k2)"),
    "rule with a family and `and`": parser(rule="m in (C3k2,) + FAMILY and scale in 'mlx'", top="FAMILY = (Other,)"),
    "rule with only families": parser(rule="m in ONE + TWO and n", top="ONE = (C3k2,)\nTWO = (Other,)"),
    "rule in an expression": parser(inner="n += 5 if m is C2f else 0"),
    "earlier branch": parser(first="if m in {Other}:\n    c2 = 3"),
    "earlier branch with the parent": parser(first="if m is C2f:\n    c2 = 3"),
    "dead and odd tests": parser(
        top="FAMILY = (C3k2)",
        local="def normalise(module):\n    return module is C3k2",
        inner="if m is Other:\n    n = 0\nif m.__name__ == 'Odd':\n    n = 0",
    ),
    "a second parser": parser() + SECOND_PARSER,
    "only a star import": parser(imports="from ultralytics.nn.modules import *\n"),
    "relative import": parser(imports=IMPORT.replace("ultralytics.nn.modules", ".modules")),
    "import with too many dots": parser(imports=IMPORT.replace("ultralytics", "..")),
    "import from the files": parser(
        imports="from .modules.block import *\nfrom .modules.conv import Conv, GhostConv\n"
    ),
    "import in brackets": parser(imports=IMPORT.replace("import ", "import (\n    ").replace("Conv\n", "Conv\n)\n")),
    "tabs": parser(ONE_A_LINE).replace("    ", "\t"),
    "Chinese before the test": parser(rule="'注意力' and m is C3k2"),
}
SHAPES = {name: {"tasks": tasks} for name, tasks in PARSERS.items()} | {
    "CRLF": {name: text.replace("\n", "\r\n") for name, text in (("tasks", parser(ONE_A_LINE)), ("block", BLOCK))},
    "mixed line ends": {
        "tasks": parser(ONE_A_LINE).replace("C2f,\n", "C2f,\r\n"),
        "block": BLOCK.replace("\n", "\r\n", 2),
    },
    "BOM": {"tasks": codecs.BOM_UTF8 + parser().encode(), "__init__": codecs.BOM_UTF8 + INIT.encode()},
    "declared GBK": {"tasks": f"# coding: gbk\n{parser(ONE_A_LINE)}".encode("gbk")},
    "no final newline": {"tasks": parser().rstrip(), "block": BLOCK.rstrip(), "__init__": INIT.rstrip()},
    "blank lines and a comment at the end": {"block": f"{BLOCK}\n\n# 结束\n\n"},
    "form feed": {"block": BLOCK.replace("class C2f", "\f\nclass C2f")},
    "__all__ as a list, extended": {
        "__init__": INIT.replace("(", "[").replace(")", "]") + "__all__ += ['Gone' 'Fused']\n"
    },
    "__all__ without brackets": {"__init__": INIT.replace("(", "").replace(")", "").replace('"', "'")},
    "__all__ empty, or absent": {
        "__init__": INIT.partition("__all__")[0],
        "block": BLOCK.replace('("Bottleneck", "C2f", "C3k2")', "[]"),
    },
    "a package of star imports": {"__init__": "from .block import *\nfrom .conv import *\nfrom .head import *\n"},
    "an import in the middle of block.py": {"block": BLOCK.replace("class C3k2", "import math\nclass C3k2")},
    "undeclared GBK in a starred file": {
        "tasks": parser(top="from .modules.extra import *"),
        "extra": "# 注意力\nclass Other: ...\n".encode("gbk"),
    },
    "another package name": {"name": "myolo", "tasks": parser(imports=IMPORT.replace("ultralytics", "myolo"))},
}
