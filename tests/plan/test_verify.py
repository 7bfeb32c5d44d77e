from tests.support.checkouts import snapshot
from tests.support.cli import yoloinject
from tests.support.lookalikes import lookalike, parser, tasks_of


def test_an_injection_that_changes_the_model_is_never_written(checkout):
    # No reading of the source sees this rule, so the variant silently misses it and the head changes type.
    tasks = checkout / "nn/tasks.py"
    hidden = tasks.read_text(encoding="utf-8").replace("if m is C3k2:", "if id(m) == id(globals()['C3' + 'k2']):")
    tasks.write_text(hidden.replace("id(m) ==", "id(kind := m) and id(kind) =="), encoding="utf-8")
    original = snapshot(checkout)
    printed = yoloinject("add", "cot", code=1).stderr
    assert "C3k2_CoT: at scale n, head size" in printed
    assert "nothing was written" in printed
    assert snapshot(checkout) == original


def test_a_target_that_did_not_import_before_keeps_the_edit(tmp_path):
    package = lookalike(tmp_path, parser(top="import selective_scan_cuda"))
    (package / "__init__.py").write_text("import selective_scan_cuda\n")
    printed = yoloinject("add", "cot", "--target", package).stderr
    assert "not verified" in printed and "selective_scan_cuda" in printed
    assert "C3k2_CoT" in tasks_of(package)
