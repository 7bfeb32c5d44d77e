"""A detector small enough to train in a second."""

import yaml

TINY = """\
nc: 80
scales:
  n: [1.0, 0.25, 1024]
  s: [1.0, 0.5, 1024]
backbone:
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, C2f, [64, True]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, C2f, [64, True]]
head:
  - [[3, 5], 1, Detect, [nc]]
"""
CONFIG = yaml.safe_load(TINY) | {"scale": "s"}
ARGUMENTS = {"epochs": 2, "imgsz": 64, "batch": 4, "plots": False}
