import base64
import io
import re
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.figures.heatmap.bench import Bench
from tests.study.made_up import made_up_summary
from yoloinject.checkout.checkout import Checkout
from yoloinject.progress import ignore
from yoloinject.study.folder import Study
from yoloinject.study.heatmaps import SIDE, keep_heatmap, kept_heatmap
from yoloinject.study.reports import write_reports


def test_the_report_has_a_column_for_each_model_and_keeps_it(stocked, tmp_path):
    bench, folder = Bench.make(stocked, tmp_path, ["detect"]), tmp_path / "study"
    scores = {"base": [0.5, 0.5], "first-failed": ["broken", 0.6], "all-failed": ["broken", "broken"]}
    summary, study = made_up_summary(folder, scores), Study(folder)
    for run in (study.run_folder("base", 0), study.run_folder("first-failed", 1)):
        (run / "weights").mkdir()
        shutil.copy(bench.file("detect"), run / "weights" / "best.pt")

    def in_the_report(summary):
        images = [str(bench.images / "square.png")]
        keep_heatmap(study, summary, images, Checkout(stocked), Path(sys.executable), ignore)
        page = write_reports(study, summary).read_text(encoding="utf-8")
        assert "img-src data:" in page
        return base64.b64decode(re.search(r'<img src="data:image/jpeg;base64,([^"]+)"', page)[1])

    picture = in_the_report(summary)
    assert Image.open(io.BytesIO(picture)).width // SIDE == 3

    shutil.rmtree(bench.images)
    for weights in list(folder.rglob("best.pt")):
        weights.unlink()
    assert in_the_report(summary) == picture
    assert kept_heatmap(study, made_up_summary(tmp_path / "more", {**scores, "new": [0.5, 0.5]})) is None


@pytest.mark.parametrize(("score", "has_weights"), [(0.0, True), (0.5, False)])
def test_no_model_is_run_if_none_has_learnt_or_the_weights_are_gone(tmp_path, score, has_weights):
    summary, study = made_up_summary(tmp_path, {"base": [score], "mine": [score]}), Study(tmp_path)
    if has_weights:
        (study.run_folder("base", 0) / "weights").mkdir()
        (study.run_folder("base", 0) / "weights" / "best.pt").touch()
    keep_heatmap(study, summary, ["a.png"], checkout=None, python=None, progress=ignore)
    assert kept_heatmap(study, summary) is None
