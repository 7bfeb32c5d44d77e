import torch
from torch import nn

from yoloinject.probes.trials.precision import half_on_cpu


def test_a_convolution_may_be_called_by_keywords():
    with half_on_cpu():
        output = nn.functional.conv2d(input=torch.ones(1, 2, 3, 3).half(), weight=torch.ones(1, 2, 3, 3).half())
    assert output.dtype == torch.half and output.item() == 18
