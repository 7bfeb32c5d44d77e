import pytest

from yoloinject.errors import Refusal
from yoloinject.study.local import choose_devices, select


@pytest.mark.parametrize(
    ("named", "gpus", "devices"),
    [
        (None, 0, ["cpu"]),
        (None, 2, ["0", "1"]),
        ("CUDA:1, 0", 2, ["1", "0"]),
        ("cpu,cpu", 2, ["cpu", "cpu"]),
        ("gpu", 2, ["0", "1"]),
    ],
)
def test_devices(named, gpus, devices):
    assert choose_devices(named, gpus, mps=False) == devices


def test_an_absent_device_is_refused():
    with pytest.raises(Refusal, match=r"no device '1'.* takes 0, cpu"):
        choose_devices("0,1", 1, mps=False)


@pytest.mark.parametrize("named", ["gpu", "0"])
def test_a_gpu_may_be_demanded_of_a_cluster_from_a_machine_that_has_none(named):
    assert choose_devices(named, 0, mps=False, only_to_time=True) == ["cpu"]
    with pytest.raises(Refusal, match="no device"):
        choose_devices(named, 0, mps=False)


def test_a_run_stays_on_the_gpus_that_a_scheduler_allowed(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert select("1") == ("", {"CUDA_VISIBLE_DEVICES": "6"})
