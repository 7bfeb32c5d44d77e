"""What ultralytics may do to any layer, done to every class that a yaml row can name."""

import copy
import pickle

import pytest
import torch
from torch import nn
from ultralytics.utils.torch_utils import initialize_weights

from tests.modules.support import check_trains, each, error, every_class, every_entry
from tests.support.subjects import NEEDS_CHANNELS_IN_FOURS, build, fuse, noise, output_shape, scramble, source
from tests.support.wide import wide

pytestmark = pytest.mark.filterwarnings("error")


def subject(key, row):
    return scramble(build(key, row, 24)).eval(), noise(row, 2, 24, 9, 14)


@every_class
@pytest.mark.parametrize("c", [8, wide(16), wide(24), 40, wide(72)])
def test_widths_and_map_sizes(key, row, c):
    module = build(key, row, c)
    initialize_weights(module)
    for b, h, w in ((2, 6, 10), (1, 13, 7), (2, 1, 5), (2, 1, 1)):
        assert check_trains(module, noise(row, b, c, h, w)).shape == output_shape(key, row, b, c, h, w)
    y = module.eval()(noise(row, 1, c, 1, 1))
    assert y.shape == output_shape(key, row, 1, c, 1, 1)
    assert y.isfinite().all()


@every_class
def test_one_pixel_trains_unless_a_batch_norm_reads_the_map(key, row):
    """Such a norm refuses a single value, in ultralytics' own Conv too, so it gets one row of pixels."""
    module = build(key, row, 16)
    if any(isinstance(layer, nn.BatchNorm2d) for layer in module.modules()):
        check_trains(module, noise(row, 1, 16, 1, 5))
    else:
        check_trains(module, noise(row, 1, 16, 1, 1))


@every_entry
def test_what_goes_in_a_host_takes_any_even_width(entry):
    for hosting in entry.manifest.hosting:
        for c in (2, 4, 6, 10, 12, 20, 36, 48):
            if c % 4 and entry.key in NEEDS_CHANNELS_IN_FOURS:
                continue
            c1 = c // 2 if hosting.form == "tail" and not hosting.full_width and "c2" in hosting.build else c
            module = eval(hosting.build, vars(source(entry.key)) | {"c": c, "c1": c1, "c2": c, "shortcut": True})
            assert check_trains(module, torch.randn(2, c1, 5, 4)).shape == (2, c, 5, 4)


@every_class
def test_images_in_a_batch_do_not_mix(key, row):
    module, x = subject(key, row)
    assert error(module(each(x, lambda tensor: tensor[1:])), module(x)[1:]) < 1e-5


@every_class
def test_the_input_is_left_alone(key, row):
    module, x = subject(key, row)
    initialize_weights(module)  # makes the activations work in place
    before = copy.deepcopy(x)
    with torch.no_grad():
        module(x)
    torch.testing.assert_close(x, before, rtol=0, atol=0)


@every_class
def test_activations_may_work_in_place(key, row):
    module, x = subject(key, row)
    expected = module(x)
    for part in module.modules():
        if hasattr(part, "inplace"):
            part.inplace = True  # as loading a checkpoint does
    assert error(module(x), expected) < 1e-6


@every_class
def test_copies_after_a_training_step(key, row):
    module, x = subject(key, row)
    check_trains(module, x)
    expected = module.eval()(x)
    reloaded = build(key, row, 24).eval()
    reloaded.load_state_dict(module.state_dict())
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module)), reloaded):
        assert torch.equal(twin(x), expected)


@every_class
def test_memory_layouts(key, row):
    module, x = subject(key, row)
    expected = module(x)
    layouts = (
        lambda tensor: tensor.clone(),
        lambda tensor: tensor.contiguous(memory_format=torch.channels_last),
        lambda tensor: torch.cat((tensor, tensor), 1).chunk(2, 1)[1],  # as C2f hands it to a unit
        lambda tensor: tensor.mT.contiguous().mT,
    )
    for weights in (torch.contiguous_format, torch.channels_last):
        for layout in layouts:
            twin = copy.deepcopy(module).to(memory_format=weights)
            assert error(twin(each(x, layout)), expected) < 1e-5
            check_trains(twin, each(x, layout))


@every_class
@pytest.mark.parametrize(("dtype", "limit"), [(torch.float16, 0.02), wide(torch.bfloat16, 0.06)], ids=["fp16", "bf16"])
def test_half_precision(key, row, dtype, limit):
    module, x = subject(key, row)
    expected = module(x)
    halves = each(x, lambda tensor: tensor.to(dtype))
    y = copy.deepcopy(module).to(dtype)(halves)
    assert y.dtype == dtype
    assert error(y, expected) < limit
    for given in (x, halves):
        with torch.autocast("cpu", dtype):
            assert error(copy.deepcopy(module)(given), expected) < limit
            check_trains(copy.deepcopy(module), given)


@every_class
def test_fuse(key, row):
    module, x = subject(key, row)
    expected = module(x)
    fused = fuse(module)
    assert not [
        name for name, layer in fused.named_modules() if hasattr(layer, "forward_fuse") and hasattr(layer, "bn")
    ]
    assert error(fused(x), expected) < 1e-5


@every_class
def test_nothing_is_frozen(key, row):
    """The trainer would unfreeze it."""
    assert all(parameter.requires_grad for parameter in build(key, row, 16).parameters())


@every_class
def test_constants_follow_the_input_to_its_device(key, row):
    module, x = subject(key, row)
    assert module.to("meta")(each(x, lambda tensor: tensor.to("meta"))).is_meta
