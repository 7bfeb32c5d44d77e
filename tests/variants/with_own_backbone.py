"""Use models with a user's own backbone: `python with_own_backbone.py JOB ...`, beside a checkout."""

import copy
import sys

import onnxruntime
import torch
from ultralytics import YOLO
from ultralytics.nn import tasks

sys.modules["yoloinject"] = None  # nothing here may need it
sys.path.append(".")
IMAGE = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))


def same(ours, theirs):
    torch.testing.assert_close(list(ours), list(theirs), rtol=0, atol=0)


def life(checkpoint, data):
    from tiny import tiny_m

    original = tiny_m(gain=2).eval()
    original.load_state_dict({key[7:]: each for key, each in torch.load("tiny.pth")["state_dict"].items()})
    model = YOLO(checkpoint)
    same(model.model.model[0].eval()(IMAGE), original(IMAGE)[2:])
    same(copy.deepcopy(model.model).fuse().model[0].eval()(IMAGE), original(IMAGE)[2:])
    assert sum(map(torch.numel, model.model.model[0].parameters())) == sum(
        map(torch.numel, original.stages.parameters())
    )

    model.train(data=data, epochs=1, imgsz=64, batch=4, nbs=4, workers=0, amp=False, plots=False, project="runs")
    trained = YOLO(model.trainer.last)
    assert not torch.equal(trained.model.model[0].body.stages[0].bn.bias.half(), original.stages[0].bn.bias.half())
    with torch.no_grad():
        expected = trained.model.eval()(IMAGE)[0]
    session = onnxruntime.InferenceSession(trained.export(format="onnx", imgsz=[64, 96], simplify=False))
    torch.testing.assert_close(
        torch.tensor(session.run(None, {"images": IMAGE.numpy()})[0]), expected, atol=1e-3, rtol=0
    )

    for channels in (1, 10):  # the constructor's own run has three, whatever it is told
        other = tasks.DetectionModel(copy.deepcopy(trained.model.yaml), ch=channels, verbose=False).eval()
        assert other(torch.rand(1, channels, 64, 96))[0].shape == expected.shape


def odd_ones():
    import odd

    def layer(name, **keys):
        return tasks.Plain(3, [8, 16, 8], {"name": name, "maps": [0, 1, 2], **keys}).eval()

    def plain_like(ours):
        plain = odd.Plain()
        plain.load_state_dict(ours.body.state_dict(), strict=False)
        return plain

    for ours in (layer("LastInADict", channels_last=True), layer("Square", square=True)):
        torch.testing.assert_close(ours(IMAGE), plain_like(ours)(IMAGE))

    ours = layer("Plain", normalize=True)
    mean, std = (torch.tensor(each).view(3, 1, 1) for each in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    same(ours(IMAGE), plain_like(ours)((IMAGE - mean) / std))

    assert [each.dtype for each in layer("Float32", autocast=True).half()(IMAGE.half())] == [torch.half] * 3

    pooled = layer("Pooled", needs_two=True).train()
    pooled(IMAGE)
    pooled(IMAGE.repeat(2, 1, 1, 1))
    assert pooled.body.norm.num_batches_tracked == 1

    averaged = layer("Cached")
    averaged(IMAGE)
    averaged.body.bias.data += 1
    same(averaged.eval()(IMAGE), [each + 1 for each in plain_like(averaged)(IMAGE)])

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    short = tasks.Plain(3, [8, 16], {"name": "Plain", "maps": [0, 1], "has_idle": True})
    shared = torch.nn.parallel.DistributedDataParallel(short)
    for _ in range(2):  # the second step is the one that stops
        sum(each.sum() for each in shared(IMAGE)).backward()


globals()[sys.argv[1]](*sys.argv[2:])
