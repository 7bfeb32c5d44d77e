"""Well-known backbones, which come from timm and so are no entries. Naming them here saves importing timm."""

from yoloinject.catalogue.spelling import plain

# How a family's names begin, and one of timm's models in it.
FAMILIES = {
    "convnext": "convnext_atto",
    "convnextv2": "convnextv2_atto",
    "cspdarknet": "cspdarknet53",
    "densenet": "densenet121",
    "edgenext": "edgenext_xx_small",
    "efficientnet": "efficientnet_b0",
    "efficientnetv2": "tf_efficientnetv2_b0",
    "efficientvit": "efficientvit_b0",
    "fastvit": "fastvit_t8",
    "ghostnet": "ghostnet_100",
    "ghostnetv2": "ghostnetv2_100",
    "hgnet": "hgnetv2_b0",
    "lcnet": "lcnet_100",
    "mobilenet": "mobilenetv3_small_100",
    "mobilenetv2": "mobilenetv2_100",
    "mobilenetv4": "mobilenetv4_conv_small",
    "mobileone": "mobileone_s0",
    "mobilevit": "mobilevit_xxs",
    "pplcnet": "lcnet_100",
    "pvt": "pvt_v2_b0",
    "regnet": "regnety_002",
    "repvgg": "repvgg_a0",
    "repvit": "repvit_m0_9",
    "resnet": "resnet18",
    "resnext": "resnext50_32x4d",
    "swin": "swin_tiny_patch4_window7_224",
}
PIECES = ("block", "layer")  # RepViTBlock is no backbone


def example_backbone(word: str) -> str | None:
    """Return one of timm's models from the family that a word such as MobileNetV3 or resnet50 names."""
    families = [family for family in FAMILIES if plain(word).startswith(family)]
    return FAMILIES[max(families, key=len)] if families and not plain(word).endswith(PIECES) else None
