"""Files as they were pasted from a post, or taken out of another project."""

import ast
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from yoloinject import Refusal
from yoloinject.checkout.checkout import Checkout
from yoloinject.user_modules.tidy import laid_out, read_tidy

GATE = """\
class Gate(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.conv = nn.Conv2d(c, c, 1)

    def forward(self, x):
        return x * self.conv(x).sigmoid()
"""
BRANCH = "elif m is Gate:\n    args = [ch[f], *args]\n"
MODEL = "nc: 80  # classes\nscales:\n  n: [0.5, 0.25, 1024]\nbackbone:\n  - [-1, 1, Conv, [64, 3, 2]]\n"


def block(name, body="pass", base="nn.Module"):
    return f"class {name}({base}):\n    def __init__(self, c=1, option=False):\n        {body}\n"


@pytest.fixture
def tidy(tmp_path, monkeypatch):
    """Give a function that writes a file and those beside it, and tidies the first."""
    checkout = Checkout(lookalike(tmp_path / "checkout"))
    monkeypatch.chdir(tmp_path)

    def write_and_tidy(code, beside=None, name="mine.py", wanted=()):
        for path, text in {name: code, **(beside or {})}.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text, encoding="utf-8")
        return read_tidy(Path(name), checkout, Path(sys.executable), wanted)

    return write_and_tidy


def code_of(tidied):
    return ast.unparse(tidied.source.tree)


def plain(code):
    return ast.unparse(ast.parse(code))


def classes(tidied):
    return [node.name for node in tidied.source.tree.body if isinstance(node, ast.ClassDef)]


def run(tidied):
    names = {}
    exec(laid_out(tidied.source.path, tidied.source.text), names)
    return names


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("", BRANCH, "lines 8-9: a branch for parse_model"),
        ("", "        elif m in {Gate}:\n            c2 = ch[f]\n            args = [c2]\n", "lines 8-10: a branch"),
        ("", "if m is Gate:\n    c2 = ch[f]\nelse:\n    c2 = 1\n", "lines 8-11: a branch"),
        ("", MODEL, "lines 8-12: yaml"),
        ("", "    - [-1, 1, Gate, []]\n", "line 8: yaml"),
        ("", "[[17, 20], 1, Detect, [nc]],\n", "line 8: yaml"),
        ("", "head:\n  [[-1, 1, Gate, []],\n   [-1, 1, nn.Upsample, [None, 2, 'nearest']],\n  ]\n", "lines 8-11: yaml"),
        (
            "第一步：把代码复制到 block.py 中。\n```python\n",
            "```\nThat's all (for now\n",
            "lines 1-2, 10-11: not Python",
        ),
        (MODEL, "Then add this to tasks.py:\n" + BRANCH, "lines 14-15: a branch"),
        ("", "x = torch.rand(1, 8, 4, 4)\nprint(Gate(8)(x).shape)\n", "lines 8-9: code that would run"),
        ("", "Gate = Gate(8).cuda()\n", "line 8: code that would run"),
        ("", "for size in (8, 16):\n    Gate(size)\n", "lines 8-9: code that would run"),
        ("", "self.conv = Gate(ch[0])\n", "line 8: code that would run"),
        ("import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '1'\ntorch.manual_seed(0)\n", "", "lines 2-3: code"),
        ("cudnn.benchmark = True\n", "", "line 1: code that would run"),
        ("import absent\nfrom absent_too.a import b, c\n", "", "unused imports of absent, absent_too"),
        ("from absent import register_model\n@register_model\n", "", "Dropped @register_model"),
        ("from ..builder import NECKS\n@NECKS.register_module(\n    force=True)\n", "", "@NECKS.register_module"),
    ],
)
def test_only_the_class_stays_and_the_rest_is_named(tidy, before, after, said):
    tidied = tidy(before + GATE + after)
    assert code_of(tidied) == plain(GATE)
    assert tidied.source.tree.body[0].lineno == before.count("\n") + 1
    assert said in " ".join(tidied.notes)


@pytest.mark.parametrize("line", ["Conv.default_act = nn.GELU()", "nn.Conv2d = nn.LazyConv2d"])
def test_a_setting_that_the_class_computes_with_is_not_dropped(tidy, line):
    with pytest.raises(Refusal, match=r"mine\.py:1: this line sets .* for every model"):
        tidy(f"{line}\n{GATE}")


def test_a_line_that_only_changes_how_a_layer_prints_is_dropped(tidy):
    assert "__repr__" not in code_of(tidy("Conv.__repr__ = lambda self: 'Conv'\n" + block("B", "self.cv = Conv(c, c)")))


def test_text_between_two_classes_is_dropped(tidy):
    assert code_of(tidy(GATE + BRANCH + "Step 2. Add this too\n" + block("B") + MODEL)) == plain(GATE + block("B"))


def test_spaces_from_a_web_page(tidy):
    indented = "".join(f"  {line}" for line in GATE.splitlines(keepends=True))
    for text in (indented, GATE.replace("    ", "\u3000\u3000"), GATE.replace("\n\n", "\n\u200b\n")):
        assert code_of(tidy(text)) == plain(GATE)


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (GATE.replace("(c, c, 1)", "(c, c, 1"), 4),
        (GATE.replace("(c, c, 1)", "(c，c, 1)") + BRANCH, 4),
        (GATE.replace("        self.conv =", "self.conv ="), 6),
        (GATE.replace("\n\n", "\nNow the forward pass\n"), 5),
        (GATE.replace("\n\n", "\n" + BRANCH), 5),
        (GATE.replace("class Gate", "Class Gate"), 1),
        (GATE + "SCALE = (1,,)\n", 8),
        (GATE + "elif self.other:\n    x = x + 1\n", 8),
        (MODEL + GATE.replace("def forward(self, x):", "def forward(self, x)"), 11),
    ],
)
def test_a_real_syntax_error_is_refused_at_its_line(tidy, code, line):
    with pytest.raises(Refusal, match=f"mine.py:{line}: this is not valid Python"):
        tidy(code)


def test_code_that_only_looks_pasted_stays(tidy):
    code = '''\
class Net(nn.Module):
    """As in
- [-1, 1, Net, []]
    """
    rows = [
        [3, 16, 1, True],
]
    def start(self, m):
        if isinstance(m, nn.Linear):
            return 1
        elif m is None:
            return 2
'''
    assert code_of(tidy(code + BRANCH)) == plain(code)


def test_what_a_class_needs_still_runs_and_nothing_else_does(tidy, capsys):
    code = """\
import sys
try:
    import absent
except ImportError:
    print("install absent")
    absent = None
SIZES = dict(a=1)
SIZES["b"] = 2
SIZES.update(c=3)
def remember(name):
    SIZES[name] = 4
remember("d")
for letter in "ef":
    SIZES[letter] = 5
    print(letter)
def register(function):
    SIZES[function.__name__] = 6
    return function
@register
def g(): ...
class Sum:
    def total(self):
        return absent or sum(SIZES.values())
sys.tried = True
made = Sum()
def main():
    print(made.total())
main()
"""
    names = run(tidy(code))
    assert names["Sum"]().total() == 1 + 2 + 3 + 4 + 5 + 5 + 6
    assert not capsys.readouterr().out and not hasattr(sys, "tried") and "made" not in names


def test_a_name_in_a_string_keeps_its_import_where_the_file_evaluates_strings(tidy):
    code = "from math import sqrt\nclass Root:\n    def of(self, x, how='sqrt'):\n        return eval(how)(x)\n"
    assert run(tidy(code))["Root"]().of(9) == 3


def test_a_class_that_needs_something_missing_is_left_out_with_its_parts(tidy):
    code = "from absent import Op\n" + block("Part") + block("Fancy", "Op(Part())") + block("Lost", "Nowhere()") + GATE
    tidied = tidy(code)
    assert code_of(tidied) == plain(GATE)
    assert "Left out Fancy: mine.py:1 imports absent" in tidied.notes[0] and "-m pip install absent" in tidied.notes[0]
    assert "Left out Lost: mine.py:10: Nowhere is defined neither" in tidied.notes[1]
    assert "Part" in classes(tidy(code, wanted=["Part"]))
    for options in ({"wanted": ["Fancy"]}, {"name": "fancy.py"}):
        with pytest.raises(Refusal, match="imports absent"):
            tidy(code, **options)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("from absent import DropPath\n" + block("Part") + block("A", "DropPath(Part())"), "pip install absent"),
        ("try:\n    from absent import Op\nexcept:\n    pass\n" + block("A", "self.op = Op()"), "pip install absent"),
        ("try:\n    import absent\nexcept:\n    import gone as absent\n" + block("A", "absent.f()"), "install absent"),
        (block("A", "import absent"), "mine.py:3 imports absent"),
        ("import absent\n" + block("Spare") + block("A", "absent.f()" + "\n        pass" * 20), "imports absent"),
        ("from timm.layers import Never\n" + block("A", "Never()"), "the installed timm does not have it"),
        ("from models.common import Bottleneck\n" + block("A", "Bottleneck()"), "YOLOv5's Bottleneck is not the same"),
        ("from models.common import *\n" + block("A", "Bottleneck()"), "YOLOv5's Bottleneck is not the same"),
        ("from models.ops import Op\n" + block("A", "Op()"), "Paste Op into the file"),
        ("from .helpers import Conv\n" + block("A", "Conv()"), "Conv in a module .helpers"),
        ("from ultralytics import YOLO\n" + block("A", "YOLO()"), "ultralytics imports the module first"),
    ],
)
def test_nothing_that_is_missing_is_guessed(tidy, code, cause):
    with pytest.raises(Refusal, match=cause):
        tidy(code)


def test_a_missing_package_does_no_harm_in_an_idle_method_or_an_option(tidy):
    code = "from absent import count, wrap\n" + block("A", "if option:\n            self.c = wrap(c)", "object")
    made = run(tidy(code + "    def flops(self):\n        return count(self)\n"))["A"]
    assert not hasattr(made(), "flops")
    with pytest.raises(ModuleNotFoundError, match="absent"):
        made(option=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from models.common import Conv", "from .conv import Conv"),
        ("from ..modules.conv import Conv", "from .conv import Conv"),
        (
            "from timm.models.layers.helpers import to_2tuple as Conv",
            "from timm.layers.helpers import to_2tuple as Conv",
        ),
        ("from torch._six import container_abcs as Conv", "from collections import abc as Conv"),
        ("try:\n    from conv import Conv\nexcept ImportError:\n    from .conv import Conv", None),
    ],
)
def test_imports_from_other_homes(tidy, old, new):
    code = block("A", "Conv()")
    assert code_of(tidy(f"{old}\n{code}")) == plain(f"{new or old}\n{code}")


def test_an_old_module_of_timm_is_also_found_as_an_attribute(tidy):
    code = "import timm\n" + block("A", "timm.{}.DropPath(0.1)")
    assert code_of(tidy(code.format("models.layers"))) == plain(code.format("layers"))


HELPERS = """\
import absent
from math import floor
from .deeper import STEP
print("imported")
def size(x):
    return floor(x) + STEP
class Conv:
    def value(self):
        return size(2.5)
class Unused(absent.Base): ...
"""


@pytest.mark.parametrize(
    "line",
    [
        "from .helpers import Conv",
        "from helpers import *",
        "from ultralytics.nn.modules.helpers import Conv",
        "from ultralytics.nn.extra_modules.helpers import Conv",
        "from . import Conv",
        "try:\n    from .helpers import Conv\nexcept ImportError:\n    Conv = None",
    ],
)
def test_what_is_needed_is_copied_from_beside_the_file(tidy, capsys, line):
    """The checkout has a Conv too, and both files have a `size` and a `floor`."""
    code = f"{line}\nfloor = 100\ndef size():\n    return floor\n"
    code += "class Mine(Conv):\n    def total(self):\n        return self.value() + size()\n"
    beside = {"helpers.py": HELPERS, "deeper.py": "STEP = 10\n", "__init__.py": "from .helpers import *\n"}
    tidied = tidy(code, beside)
    assert run(tidied)["Mine"]().total() == 2 + 10 + 100
    assert classes(tidied) == ["Conv", "Mine"] and "Copied Conv from helpers.py." in tidied.notes
    assert not capsys.readouterr().out


def test_from_a_fork_come_only_the_blocks_that_are_its_own(tidy):
    conv = "class Conv: ...\n" + block("CBAM") + block("Extra", "Conv()")
    code = "from .conv import CBAM, Conv, Extra\n" + block("A", "CBAM(), Conv(), Extra()")
    tidied = tidy(code, {"fork/nn/modules/conv.py": conv}, "fork/nn/modules/mine.py")
    assert "from .conv import Conv\n" in code_of(tidied)
    assert {"CBAM", "Extra"} <= set(classes(tidied)) and "Conv" not in classes(tidied)
    assert "Took Conv from the checkout" in " ".join(tidied.notes)


def test_an_import_from_above_the_root_is_refused(tidy):
    with pytest.raises(Refusal, match="Helper"):
        tidy(f"from {'.' * 20} import Helper\n" + block("Mine", "self.part = Helper()"))


def test_files_that_import_each_other(tidy):
    beside = {"a.py": "from .b import odd\ndef even(n):\n    return n == 0 or odd(n - 1)\n"}
    beside["b.py"] = "from .a import even\ndef odd(n):\n    return n != 0 and even(n - 1)\n"
    made = run(tidy("from .a import even\nclass A:\n    def of(self, n):\n        return even(n)\n", beside))["A"]()
    assert made.of(4) and not made.of(3)


NO_IMPORTS = """\
from utils.general import make_divisible
from models.common import *
class Bent(nn.Module):
    def __init__(self, c: int, rate: Optional[float] = 0.1):
        super().__init__()
        self.plain, self.shift, self.drop = nn.Conv2d(c, c, 1), Conv(make_divisible(c, 1), 3), DropPath(rate)
        assert isinstance(Conv(c, c, 1, 1, None, 1, False).act, nn.Identity)  # YOLOv7 has no dilation there

    def forward(self, x):
        offset, mask = rearrange(self.shift(x), "b c h w -> b c h w").split([2, 1], 1)
        weight, bias, sizes = self.plain.weight, self.plain.bias, (1, 1, 0, 0, 1, 1, 1, 1)
        return x + self.drop(torch.ops.torchvision.deform_conv2d(x, weight, offset, mask, bias, *sizes, True))
"""


def test_a_pasted_file_is_verified_in_a_real_checkout(checkout):
    original = snapshot(checkout)
    Path("bent.py").write_text(NO_IMPORTS + BRANCH + MODEL)
    printed = yoloinject("add", "bent.py").stderr
    assert "verified  " in printed and "Dropped lines 13-14: a branch for parse_model." in printed
    injected = (checkout / "nn/modules/injected_bent.py").read_text().splitlines()
    assert {"import torchvision", "from timm.layers import DropPath", "from einops import rearrange"} <= set(injected)
    assert yoloinject("sync", "--dry-run").stdout == ""
    yoloinject("remove", "bent")
    Path("broken.py").write_text("import absent\n" + block("A", "absent.f()"))
    assert "pip install absent" in refusal("add", "broken.py")
    assert snapshot(checkout) == original
