import pytest

from yoloinject.study.cluster import resources

HEAD, GPU_NODE = {"CPU": 4.0}, {"CPU": 32.0, "GPU": 2.0}
ONE_GPU, CORES = {"num_gpus": 1, "num_cpus": 1}, {"num_cpus": 4}


@pytest.mark.parametrize(
    ("nodes", "devices", "used_gpu", "needs", "warning"),
    [
        ([HEAD, GPU_NODE], None, False, ONE_GPU, None),
        ([HEAD, GPU_NODE], "cpu", False, CORES, None),
        ([HEAD], "cpu", True, CORES, None),
        ([HEAD], None, False, CORES, "use --device gpu"),
        ([HEAD], "gpu", False, ONE_GPU, "wait"),
        ([HEAD], "0", False, ONE_GPU, "wait"),
        ([HEAD], None, True, ONE_GPU, "wait"),
    ],
)
def test_a_cluster_that_has_scaled_to_zero_is_asked_for_a_gpu(nodes, devices, used_gpu, needs, warning):
    asked, warnings = resources(nodes, devices, used_gpu)
    assert asked == needs
    assert [warning in each for each in warnings] == ([True] if warning else [])
