"""GhostConv and GhostBottleneck, as ultralytics ships them.

Paper: GhostNet: More Features from Cheap Operations, CVPR 2020, https://arxiv.org/abs/1911.11907
"""

from ultralytics.nn.modules import GhostBottleneck, GhostConv  # noqa: F401
