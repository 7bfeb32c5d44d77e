"""RepConv, as ultralytics ships it.

Paper: RepVGG: Making VGG-style ConvNets Great Again, CVPR 2021, https://arxiv.org/abs/2101.03697
Departure: this is ultralytics' class. It has no identity branch, and its activation is SiLU.
"""

from ultralytics.nn.modules import RepConv  # noqa: F401
