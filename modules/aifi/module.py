"""AIFI, as ultralytics ships it.

Paper: DETRs Beat YOLOs on Real-time Object Detection, CVPR 2024, https://arxiv.org/abs/2304.08069
"""

from ultralytics.nn.modules import AIFI  # noqa: F401
