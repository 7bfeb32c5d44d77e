"""The part of benchmarks.old_python that runs in the old Python, beside a checkout that has the whole catalogue.

It puts each example in examples.json to the test, and saves yolo11n.pt for the later steps.
"""

import json
import platform
import runpy
import warnings
from importlib import import_module
from pathlib import Path

import torch

from tests.support.fingerprints import fingerprint, joined


def try_example(key, example):
    module = eval(example["build"], vars(import_module(f"ultralytics.nn.modules.injected_{key}")))
    if example["parameters"] is not None:
        assert sum(each.numel() for each in module.parameters()) == example["parameters"]
    if not example["fingerprint"]:
        return
    found = fingerprint(module, example["inputs"], example["gain"])
    assert torch.allclose(torch.tensor(found), torch.tensor(example["fingerprint"]), rtol=0, atol=1e-3), found

    module.register_forward_hook(lambda _, __, output: joined(output))
    module = torch.nn.Sequential(module)  # a trace runs no hook of the outermost module
    inputs = [torch.randn(shape, requires_grad=True) for shape in example["inputs"]]
    x = inputs if len(inputs) > 1 else inputs[0]
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        traced, expected = torch.jit.trace(module, (x,), check_trace=False), module(x)
        assert (traced(x) - expected).norm() < 1e-4 * expected.norm()

    module.train()(x).square().mean().backward()
    assert all(each.grad.isfinite().all() for each in (*inputs, *module.parameters()) if each.requires_grad)


def main():
    runpy.run_path(str(Path(__file__).parents[2] / "injector" / "probes" / "offline.py"))["block_network"]()
    ultralytics = import_module("ultralytics")
    print(f"Python {platform.python_version()}, torch {torch.__version__}, ultralytics {ultralytics.__version__}")
    ultralytics.YOLO("yolo11n.yaml").save("yolo11n.pt")
    examples = json.loads(Path("examples.json").read_text(encoding="utf-8"))
    for key in examples:
        for example in examples[key]:
            try:
                try_example(key, example)
            except Exception as error:
                raise RuntimeError(f"{example['build']} fails") from error
    print(f"All {sum(map(len, examples.values()))} examples pass, from {len(examples)} entries.")


if __name__ == "__main__":
    main()
