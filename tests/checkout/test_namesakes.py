import pytest

from tests.support.cli import refusal, yoloinject


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Standard bottleneck.", "标准瓶颈", True),
        ("return x + self.cv2(self.cv1(x)) if self.add", "return x * self.cv2(self.cv1(x)) if self.add", False),
    ],
)
def test_a_pasted_copy_of_a_host_is_replaced_only_if_it_is_the_same_code(checkout, old, new, same):
    """The copy's C2f is the same either way. It is the Bottleneck inside it that may differ."""
    block = (checkout / "nn/modules/block.py").read_text("utf-8")
    assert old in block
    (checkout / "nn/modules/pasted.py").write_text(block.replace(old, new), "utf-8")
    tasks, anchor = checkout / "nn/tasks.py", "from ultralytics.utils import ("
    tasks.write_text(tasks.read_text("utf-8").replace(anchor, f"from .modules.pasted import C2f\n{anchor}", 1), "utf-8")
    yoloinject("add", "se", "--no-verify")
    if same:
        assert "C2f_SE" in yoloinject("yaml", "--base", "yolov8n", "--replace", "P5").stderr
    else:
        message = refusal("yaml", "--base", "yolov8n", "--replace", "P5")
        assert "pasted.py" in message and "This works: --insert after:P5" in message
