"""ADown, as ultralytics ships it.

Paper: YOLOv9: Learning What You Want to Learn Using Programmable Gradient Information, ECCV 2024,
https://arxiv.org/abs/2402.13616
"""

from ultralytics.nn.modules import ADown  # noqa: F401
