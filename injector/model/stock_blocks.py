"""What is known of ultralytics' own blocks without building them. A subclass counts as its parent in every table."""

from collections.abc import Callable
from typing import Any

from yoloinject.model.heads import HEADS

STAGE_BLOCKS = {"C1", "C2", "C2f", "C2fAttn", "C3", "A2C2f", "RepC3", "BottleneckCSP", "RepNCSPELAN4", "HGBlock"}
PAST_THE_STAGE = {"SPP", "SPPF", "SPPELAN", "PSA", "C2PSA", "C2fPSA"}
DOES_NOTHING = {"nn.Identity", "Silence"}
KEEP_WIDTH = DOES_NOTHING | {"AIFI", "nn.BatchNorm2d", "nn.ZeroPad2d", "nn.MaxPool2d", "nn.Upsample"}
NOT_ONE_MAP = {"CBLinear", "ImagePoolingAttn"}
UPSAMPLERS = {"nn.Upsample", "nn.ConvTranspose2d"}
HALVING = {"ADown", "AConv"}
WITH_STRIDE_ARGUMENT = {"Conv", "GhostConv", "RepConv", "SCDown", "GhostBottleneck"}

# How many times smaller a block makes its map.
FIXED_FACTORS = {
    **dict.fromkeys(STAGE_BLOCKS | PAST_THE_STAGE | KEEP_WIDTH | NOT_ONE_MAP | {"Bottleneck", "Concat", "CBFuse"}, 1),
    **dict.fromkeys(HALVING, 2),
    "HGStem": 4,
}
FACTOR_FROM_ARGUMENTS: dict[str, Callable[[list[Any]], float]] = {
    "nn.Upsample": lambda arguments: 1 / arguments[1],
    "nn.ConvTranspose2d": lambda arguments: 1 / arguments[2],
    "nn.MaxPool2d": lambda arguments: arguments[:2][-1],
    "ResNetLayer": lambda arguments: 4 if arguments[3] else arguments[2],
}

# Stock blocks that derive from another. Where ultralytics treats one unlike its parent, it means to.
DERIVED = {"C3k2", "C2fCIB", "C2fPSA", "C3x", "C3TR", "C3Ghost", "DWConv", "ELAN1"}
STOCK = {*FIXED_FACTORS, *WITH_STRIDE_ARGUMENT, *DERIVED, *HEADS}
