from tests.support.cli import yoloinject


def test_rows_have_their_stage_stride_real_width_and_inputs(stocked):
    rows = [line.split() for line in yoloinject("layers", "yolo11s", "--target", stocked).stdout.splitlines()[2:]]
    # Scale s halves the written 512 and 1024.
    assert rows[6][:6] == ["6", "5", "C3k2", "P4", "16", "256"] and rows[6][-1] == "P4"
    assert rows[12][:7] == ["12", "11,", "6", "Concat", "P4", "16", "768"]
    assert [rows[index][-1] for index in (5, 13, 17)] == ["down:P4", "neck:P4", "neck:down"]


def test_a_model_that_cannot_be_built_still_gets_its_stages(stocked, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("backbone:\n- [-1, 1, Conv, [8, 3, 2]]\n- [-1, 1, Mystery, []]\nhead:\n- [[1], 1, Detect, [1]]\n")
    result = yoloinject("layers", path, "--target", stocked)
    assert "KeyError: 'Mystery'" in result.stderr
    assert result.stdout.splitlines()[2].split() == ["0", "image", "Conv", "P1", "2", "?", "?"]
