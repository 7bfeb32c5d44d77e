import pytest


@pytest.fixture(autouse=True)
def seed():
    import torch  # not at the top: this file is read before the tests' environment is set

    torch.manual_seed(0)
