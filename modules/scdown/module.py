"""SCDown, as ultralytics ships it.

Paper: YOLOv10: Real-Time End-to-End Object Detection, NeurIPS 2024, https://arxiv.org/abs/2405.14458
"""

from ultralytics.nn.modules import SCDown  # noqa: F401
