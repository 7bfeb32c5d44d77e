"""What the tests of timm backbones share."""

TINY = "test_resnet"  # one of the models that timm keeps for tests
# From the specification: the channels at strides 4, 8, 16 and 32, the parameters, and those of YOLO11n with it.
BACKBONES = {
    "mobilenetv3_small_100": ([16, 24, 48, 576], 927_008, 2_880_336),
    "mobilenetv4_conv_small": ([32, 64, 96, 960], 1_261_664, 3_715_600),
    "ghostnetv2_100": ([24, 40, 80, 160], 1_246_948, 2_838_900),
    "efficientnet_b0": ([24, 40, 112, 320], 3_595_388, 5_311_916),
    "efficientvit_b0": ([16, 32, 64, 128], 682_608, 2_250_976),
    "fasternet_t0": ([40, 80, 160, 320], 2_214_900, 3_940_132),
    "starnet_s050": ([16, 32, 64, 128], 413_472, 1_981_840),
    "starnet_s1": ([24, 48, 96, 192], 2_675_784, 4_292_344),
    "repvit_m0_9": ([48, 96, 192, 384], 4_717_792, 6_503_504),
    "convnextv2_atto": ([40, 80, 160, 320], 3_386_760, 5_111_992),
    "resnet18": ([64, 128, 256, 512], 11_176_512, 13_095_472),
    "hgnetv2_b0": ([64, 256, 512, 1024], 1_850_396, 4_466_188),
    "mobileone_s0": ([48, 128, 256, 1024], 4_268_272, 6_843_104),
    "swin_tiny_patch4_window7_224": ([96, 192, 384, 768], 27_517_818, 29_752_426),
}
