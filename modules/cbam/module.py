"""CBAM, as ultralytics ships it.

Paper: CBAM: Convolutional Block Attention Module, ECCV 2018, https://arxiv.org/abs/1807.06521
Departure: this is ultralytics' class, which tutorials use. Its channel gate is one full layer on the mean alone, and
its spatial gate has no batch norm. The paper's module is CBAMPaper.
"""

from ultralytics.nn.modules import CBAM  # noqa: F401
