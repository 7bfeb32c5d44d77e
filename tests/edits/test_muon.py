import subprocess
import sys

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import yoloinject
from yoloinject.checkout.checkout import Checkout
from yoloinject.plan.wiring import without_our_edits

STEP = """
import sys, types, torch
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.nn.tasks import DetectionModel
for name in sys.argv[1:]:
    model = DetectionModel(name, verbose=False)
    trainer = types.SimpleNamespace(data={"nc": 80}, args=types.SimpleNamespace())
    optimizer = BaseTrainer.build_optimizer(trainer, model, name="MuSGD", lr=0.1)
    odd = {weight: weight.detach().clone() for weight in model.parameters() if weight.ndim == 3}
    for weight in model.parameters():
        weight.grad = torch.ones_like(weight)
    optimizer.step()
    assert len(odd) >= 3 and not any(torch.equal(weight, before) for weight, before in odd.items())
"""


def test_3_d_weights_train_under_musgd_and_the_trainer_is_restored(tmp_path, monkeypatch):
    package = copy_checkout(tmp_path, "8.4.0")
    monkeypatch.chdir(tmp_path)
    original, trainer = snapshot(package), package / "engine/trainer.py"
    yoloinject("add", "se", "--no-verify")
    assert trainer.read_bytes() == original["engine/trainer.py"]

    yoloinject("add", "eca", "ela", "mlca", "--no-verify")
    yoloinject(
        "yaml", "--base", "yolo11n", "--module", "eca+ela+mlca", "--insert", "before:SPPF", "-o", "yolo11n-x.yaml"
    )
    subprocess.run([sys.executable, "-B", "-c", STEP, "yolo11n-x.yaml"], check=True)
    assert without_our_edits(Checkout(package))[trainer] == original["engine/trainer.py"]

    yoloinject("remove", "eca", "ela")
    assert trainer.read_bytes() != original["engine/trainer.py"]  # mlca still needs it
    trainer.write_bytes(original["engine/trainer.py"])
    assert "needs an edit in trainer.py" in yoloinject("status", code=1).stdout
    yoloinject("sync", "--no-verify")
    yoloinject("remove", "--all")
    assert snapshot(package) == original
