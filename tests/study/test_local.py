import pytest

from yoloinject.errors import Refusal
from yoloinject.study.local import choose_devices, only_gpu


@pytest.mark.parametrize(
    ("named", "gpus", "devices"),
    [(None, 0, ["cpu"]), (None, 2, ["0", "1"]), ("CUDA:1, 0", 2, ["1", "0"]), ("cpu,cpu", 2, ["cpu", "cpu"])],
)
def test_devices(named, gpus, devices):
    assert choose_devices(named, gpus, mps=False) == devices


def test_an_absent_device_is_refused():
    with pytest.raises(Refusal, match=r"no device '1'.* takes 0, cpu"):
        choose_devices("0,1", 1, mps=False)


def test_a_run_stays_on_the_gpus_that_a_scheduler_allowed(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert only_gpu("1") == {"CUDA_VISIBLE_DEVICES": "6"}
