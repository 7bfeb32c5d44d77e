"""What format 1 put into users' checkouts must go on being read. Never regenerate the text below."""

import hashlib

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, tasks_of

BODY = "from torch import nn\n\n\nclass Gate(nn.Module):\n    def __init__(self, c1, k=3):\n        super().__init__()"
FORMAT_1 = f"""\
# Added by yoloinject. Yours to edit, but keep the file, class and attribute names: checkpoints hold them.
# yoloinject.format = 1
# yoloinject.prefix = ""
# yoloinject.class = {{"name": "Gate", "slot": "layer"}}
# yoloinject.manifest = {{"title": "Gate", "summary": "", "classes": [{{"name": "Gate", "slot": "layer"}}], \
"group": "own", "suffix": "Gate", "hosting": [{{"form": "attach", "build": "Gate(c)"}}], \
"options": {{"k": {{"help": "a parameter of Gate"}}}}}}
# yoloinject.sha256 = "{hashlib.sha256(BODY.encode()).hexdigest()}"
{BODY}
"""


def test_a_format_1_file_is_wired_updated_and_removed(tmp_path):
    package = lookalike(tmp_path)
    original = snapshot(package)
    (package / "nn/modules/injected_gate.py").write_text(FORMAT_1)
    yoloinject("sync", "--no-verify", "--target", package)
    assert "elif m is Gate:" in tasks_of(package) and "C3k2_Gate" in tasks_of(package)
    yoloinject("remove", "gate", "--force", "--target", package)
    assert snapshot(package) == original


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("format = 1", "format = 2", "later yoloinject"), ('prefix = ""', "prefix = '", "header is damaged")],
)
def test_a_header_that_cannot_be_read_is_refused(old, new, cause, tmp_path):
    package = lookalike(tmp_path, injected_gate=FORMAT_1.replace(old, new))
    assert cause in refusal("status", "--target", package)
