import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.study.tiny import CONFIG
from tests.support.checkouts import release


def test_the_seed_reaches_the_order_and_the_augmentation_on_an_old_release(tmp_path, dataset):
    # With eight copies of one image, the pixels can differ only by augmentation.
    for image in sorted((dataset.parent / "images" / "train").iterdir())[1:]:
        shutil.copy(image.with_name("0.png"), image)
    script = Path(__file__).with_name("first_batches.py")
    subprocess.run(
        [sys.executable, "-B", script, release("8.3.0"), dataset, json.dumps(CONFIG)], cwd=tmp_path, check=True
    )
    stock, cured = json.loads((tmp_path / "batches.json").read_bytes())

    assert stock[0] == stock[1]  # the fault
    for aspect in ("order", "pixels"):
        assert len({tuple(batch[aspect]) for batch in cured[:3]}) == 3
    assert cured[3] == cured[0] == stock[0]
