"""What is known of ultralytics' own blocks without building them. A subclass counts as its parent in every table."""

from collections.abc import Callable
from typing import Any

from yoloinject.model.heads import HEADS

STAGE_BLOCKS = {"C1", "C2", "C2f", "C2fAttn", "C3", "A2C2f", "RepC3", "BottleneckCSP", "RepNCSPELAN4", "HGBlock"}
UNITS = {"Bottleneck", "GhostBottleneck"}
POOLING = {"SPP", "SPPF", "SPPELAN"}
PAST_THE_STAGE = POOLING | {"PSA", "C2PSA", "C2fPSA"}
DOES_NOTHING = {"nn.Identity", "Silence"}
KEEP_WIDTH = DOES_NOTHING | {"AIFI", "nn.BatchNorm2d", "nn.ZeroPad2d", "nn.MaxPool2d", "nn.Upsample"}
NOT_ONE_MAP = {"CBLinear", "ImagePoolingAttn"}
TRANSPOSED = {"nn.ConvTranspose2d", "ConvTranspose", "DWConvTranspose2d"}
UPSAMPLERS = TRANSPOSED | {"nn.Upsample"}
HALVING = {"ADown", "AConv", "Focus"}
WITH_STRIDE_ARGUMENT = {"Conv", "GhostConv", "RepConv", "SCDown", "GhostBottleneck"}

# How many times smaller a block makes its map.
FIXED_FACTORS = {
    **dict.fromkeys(STAGE_BLOCKS | PAST_THE_STAGE | KEEP_WIDTH | NOT_ONE_MAP | {"Bottleneck", "Concat", "CBFuse"}, 1),
    **dict.fromkeys(HALVING, 2),
    "HGStem": 4,
}
FACTOR_FROM_ARGUMENTS: dict[str, Callable[[list[Any]], float]] = {
    "nn.Upsample": lambda arguments: 1 / arguments[1],
    **dict.fromkeys(TRANSPOSED, lambda arguments: 1 / arguments[2]),
    "nn.MaxPool2d": lambda arguments: arguments[:2][-1],
    "ResNetLayer": lambda arguments: 4 if arguments[3] else arguments[2],
}

SPLITS_ITS_INPUT = {"ADown"}  # into two halves, so it cannot read an image
# At some scales the parser adds arguments of its own, which come right only after so many of the row's options.
ARGUMENTS_BEFORE_THE_PARSERS = {"A2C2f": 2}
# These build with any channels that the parser gives them.
UNCONDITIONAL = POOLING | HALVING | {"Conv", "DWConv", "GhostConv", "SCDown", "Bottleneck", "BottleneckCSP"}
UNCONDITIONAL |= {"C1", "C2", "C2f", "C2fCIB", "C3", "C3x", "C3k2", "C3Ghost"}

# Stock blocks that derive from another. Where ultralytics treats one unlike its parent, it means to.
DERIVED = {"C3k2", "C2fCIB", "C2fPSA", "C3x", "C3TR", "C3Ghost", "DWConv", "ELAN1"}
STOCK = {*FIXED_FACTORS, *WITH_STRIDE_ARGUMENT, *DERIVED, *HEADS}
