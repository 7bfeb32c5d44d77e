"""Run an exported model: `python runtimes.py FORMAT MODEL`. It reads `images.npy`, and writes `outputs-N.npz`.

This is a program of its own, because a runtime may crash on a bad model, or spoil the memory of its process.
Each runtime is held to float32: some processors default to 16 bits, whose rounding would look like a fault.
"""

from __future__ import annotations

import runpy
import sys
from pathlib import Path
from typing import Any, Callable, List

import numpy as np

Run = Callable[[Any], List[Any]]  # from a batch of one image to the model's outputs


def onnx(path: str) -> Run:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {each.name: image for each in session.get_inputs()})


def ncnn(path: str) -> Run:
    import ncnn

    net = ncnn.Net()
    for option in ("vulkan_compute", "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    layers = next(Path(path).glob("*.param"))
    if net.load_param(str(layers)) or net.load_model(str(layers.with_suffix(".bin"))):
        sys.exit(1)  # ncnn has said why
    names = sorted(net.output_names(), key=lambda name: (len(name), name))  # out2 before out10

    def run(image: Any) -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(image[0]).clone())
            results = [extractor.extract(name) for name in names]
            if any(status for status, _ in results):
                sys.exit("a layer fails")
            return [np.array(output)[None] for _, output in results]

    return run


def openvino(path: str) -> Run:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would write into the home folder
    import openvino

    file = next(Path(path).glob("*.xml"))
    model = openvino.Core().compile_model(str(file), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda image: list(model(image).values())


def torchscript(path: str) -> Run:
    import torch

    model = torch.jit.load(path)  # type: ignore[no-untyped-call]
    tensors_in = _from_probes("tensors.py", "tensors_in")
    return lambda image: [each.detach().numpy() for each in tensors_in(model(torch.from_numpy(image)))]


def _from_probes(file: str, name: str) -> Any:
    return runpy.run_path(str(Path(__file__).parent.parent / file))[name]


def main(format: str, path: str) -> None:
    _from_probes("offline.py", "block_network")()
    run = {"onnx": onnx, "ncnn": ncnn, "openvino": openvino, "torchscript": torchscript}[format](path)
    for number, image in enumerate(np.load("images.npy")):
        np.savez(f"outputs-{number}.npz", *run(image[None]))


if __name__ == "__main__":
    del sys.path[0]  # this folder's file names must hide nothing that a runtime imports
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
