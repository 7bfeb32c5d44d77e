"""DWConv, as ultralytics ships it.

Paper: MobileNets: Efficient Convolutional Neural Networks for Mobile Vision Applications, 2017,
https://arxiv.org/abs/1704.04861
Departure: no 1×1 convolution follows it, as one does in the paper, so its groups of channels never mix.
"""

from ultralytics.nn.modules import DWConv  # noqa: F401
