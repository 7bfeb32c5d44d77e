"""Train each yaml as `yolo` would, stop, resume, reload, fuse and export. Run it with the checkout on the path.

Arguments: a yaml and its data, then the next pair, and so on. The last line of output has the results, as JSON.
"""

import contextlib
import functools
import json
import sys
from pathlib import Path

import onnxruntime
import torch
import ultralytics

SIZE = 64

# Older releases do not choose torch's exporter, and its new one needs onnxscript.
torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)


class Stop(Exception):
    pass


def stop(trainer):
    raise Stop


def load(path):
    return (ultralytics.RTDETR if "rtdetr" in str(path) else ultralytics.YOLO)(str(path))


def difference(found, expected):
    """Compare the sorted values: a head that keeps its best predictions may order ties in another way."""
    found, expected = (torch.as_tensor(each).flatten(1).sort().values for each in (found, expected))
    return float((found - expected).norm() / expected.norm())


def first(output):
    return output if isinstance(output, torch.Tensor) else first(output[0])


def life(name, data):
    folder = Path("runs", Path(name).stem).resolve()
    size = 2 * SIZE if "rtdetr" in name else SIZE
    settings = {"epochs": 2, "imgsz": size, "batch": 4, "nbs": 4, "workers": 0, "plots": False, "val": False}
    model = load(name)
    model.add_callback("on_model_save", stop)
    with contextlib.suppress(Stop):
        model.train(data=data, device="cpu", project=str(folder.parent), name=folder.name, **settings)
    last = folder / "weights" / "last.pt"
    halfway = load(last).model.state_dict()
    resumed = load(last)
    resumed.train(resume=True)

    trained = load(last)
    network, x = trained.model.float().eval(), torch.rand(1, 3, size, size)
    moved = [not torch.equal(value, halfway[key]) for key, value in network.state_dict().items()]
    with torch.no_grad():
        expected = first(network(x))
        fused = first(network.fuse(verbose=False)(x))
    file = load(last).export(format="onnx", imgsz=size, simplify=False)
    exported = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"]).run(None, {"images": x.numpy()})
    return {
        "resumed": resumed.trainer.start_epoch == 1 and any(moved),
        "fused": difference(fused, expected),
        "exported": difference(exported[0], expected),
    }


if __name__ == "__main__":
    print(json.dumps({name: life(name, data) for name, data in zip(sys.argv[1::2], sys.argv[2::2], strict=True)}))
