"""The wrapper against timm's own models, and against what ultralytics does to every layer."""

import copy
import io
import pickle
import sys

import onnxruntime
import pytest
import timm
import torch
from torch import nn
from ultralytics.utils.torch_utils import initialize_weights

from tests.modules.support import error
from tests.support.backbones import BACKBONES, TINY
from tests.support.subjects import scramble
from yoloinject.modules.timm.module import Timm
from yoloinject.probes.backbone import Unusable, ensure_it_trains


def backbone(name, strides=(8, 16, 32), c1=3, **options):
    return Timm(c1, None, {"name": name, "strides": strides, **options})


def count(module):
    return sum(each.numel() for each in module.parameters())


def idle(module):
    torch.autograd.backward([each.mean() for each in module.train()(torch.rand(2, 3, 64, 64))])
    return [name for name, each in module.named_parameters() if each.grad is None]


@pytest.mark.parametrize("name", BACKBONES)
def test_channels_and_parameters(name):
    with torch.device("meta"):
        module = backbone(name, (4, 8, 16, 32))
    assert (module.channels, count(module)) == BACKBONES[name][:2]


@pytest.mark.parametrize(
    ("name", "mean", "std"),
    [("resnet18", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), ("tf_mobilenetv3_small_075", (0.5,) * 3, (0.5,) * 3)],
)
def test_the_maps_are_timms_own_of_the_normalised_image(name, mean, std):
    module, theirs = scramble(backbone(name)), timm.create_model(name, features_only=True)
    theirs.load_state_dict(module.body.state_dict())
    initialize_weights(module)
    image = torch.rand(1, 3, 64, 96)
    before = image.clone()
    expected = theirs.eval()((image - torch.tensor(mean).view(3, 1, 1)) / torch.tensor(std).view(3, 1, 1))[2:]
    torch.testing.assert_close(module.eval()(image), expected, rtol=0, atol=0)
    assert torch.equal(image, before)


def test_another_number_of_image_channels_takes_the_averages():
    module = backbone("resnet10t", c1=4)
    assert torch.cat((module.mean, module.std)).flatten().tolist() == pytest.approx([0.449] * 4 + [0.226] * 4)
    assert len(module(torch.rand(2, 4, 64, 64))) == 3


def test_a_model_for_grey_images_takes_every_weight_of_one_for_colour():
    """The trainer builds the model for the data's channels, and silently drops each tensor of another shape."""
    colour, grey = backbone(TINY).eval(), backbone(TINY, c1=1).eval()
    grey.load_state_dict(colour.state_dict())
    image = torch.rand(1, 1, 64, 64)
    torch.testing.assert_close(grey(image), colour(image.repeat(1, 3, 1, 1)))


@pytest.mark.parametrize("copied", [lambda each: each, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_batch_norms_keep_timms_settings_also_in_a_copy(copied):
    module = copied(backbone(TINY))
    initialize_weights(module)
    module(torch.rand(2, 3, 64, 64))
    assert {(each.eps, each.momentum) for each in module.modules() if type(each) is nn.BatchNorm2d} == {(1e-5, 0.1)}


def test_activations_that_were_made_to_work_in_place_do_not_break_the_backward_pass():
    module = backbone("efficientvit_b0")
    for each in module.modules():
        if isinstance(each, nn.ReLU | nn.Hardswish):
            each.inplace = True
    with pytest.raises(RuntimeError, match="inplace"):
        idle(copy.deepcopy(module.body))
    assert idle(module) == []


def test_maps_with_their_channels_last_are_turned_though_their_shape_does_not_tell():
    module = backbone("swin_tiny_patch4_window7_224", [4], strict_img_size=False, embed_dim=24, depths=[1] * 4).eval()
    image = torch.rand(1, 3, 96, 96)  # so the map is 24 by 24 by 24
    assert torch.equal(module(image)[0], module.body((image - module.mean) / module.std)[0].movedim(3, 1))


def test_stages_that_nothing_reads_are_cut_off():
    whole, short = backbone("mobilenetv3_small_100").eval(), backbone("mobilenetv3_small_100", (8, 16)).eval()
    assert count(whole) - count(short) == 736_488
    assert short.load_state_dict(whole.state_dict(), strict=False).missing_keys == []
    image = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(short(image), whole(image)[:2], rtol=0, atol=0)
    assert idle(short) == []


def test_half_precision():
    module, image = backbone(TINY).eval(), torch.rand(1, 3, 64, 64)
    found = copy.deepcopy(module).half()(image.half())[-1]
    assert found.dtype == torch.half and error(found, module(image)[-1]) < 0.02


@pytest.mark.parametrize(
    ("channels", "options", "cause"),
    [
        ([1, 2, 3], {}, r"gives \[48, 192, 96\] channels, but its row says \[1, 2, 3\]"),
        (None, {"strides": [8, 64]}, "has maps at the strides"),
        (None, {"strides": [16, 8]}, "has maps at the strides"),
        (None, {"strides": []}, "needs a name and strides"),
        (None, {"name": "hf-hub:timm/resnet18.a1_in1k"}, "has no model"),
        (None, {"pretrained": True}, "no option"),
        (None, {"checkpoint_path": "mine.pth"}, "no option"),
    ],
)
def test_a_row_written_by_hand_is_checked(channels, options, cause):
    with pytest.raises(ValueError, match=cause):
        Timm(3, channels, {"name": TINY, "strides": [8, 16, 32], **options})


def test_without_timm_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(ModuleNotFoundError, match="pip install timm"):
        backbone(TINY)


def test_a_model_with_parameters_that_never_train_is_unfit():
    """HRNet keeps a branch for every stride, whether or not it is read."""
    with pytest.raises(Unusable) as raised:
        ensure_it_trains(backbone("hrnet_w18_small", (8, 16)))
    assert raised.value.answer["reason"] == "idle"


@pytest.mark.filterwarnings("ignore")
def test_onnx_with_dynamic_batch_and_size():
    module, file = scramble(backbone(TINY)).eval(), io.BytesIO()
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    torch.onnx.export(module, (torch.rand(1, 3, 64, 64),), file, input_names=["x"], dynamic_axes=axes, dynamo=False)
    image = torch.rand(2, 3, 96, 32)
    outputs = onnxruntime.InferenceSession(file.getvalue()).run(None, {"x": image.numpy()})
    for found, expected in zip(outputs, module(image), strict=True):
        assert error(torch.from_numpy(found), expected) < 1e-5
