"""Export a model with the target's own exporter, in a scratch folder."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator
from unittest import mock

import torch

from ..messages.trials import Format
from ..target import describe, load, place


class NotExported(Exception):
    """The exporter wrote no model."""


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in an empty folder, since the converters write into the current one.

    Relative names also keep a Chinese user name out of the paths, which those programs cannot open on Windows.
    """
    before = Path.cwd()
    folder = tempfile.mkdtemp(dir=place().folder)
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)
        shutil.rmtree(folder, ignore_errors=True)


def export(model: Any, format: Format, size: int, *, whole: bool) -> tuple[str, Any]:
    """Return the exported file or folder, and the torch model as the exporter has prepared it."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would write into the home folder
    module = load("engine.exporter" if (place().package / "engine").is_dir() else "yolo.engine.exporter")
    model.pt_path = "model.pt"  # which names the exported file
    with contextlib.ExitStack() as patches:
        if "dynamo" in inspect.signature(torch.onnx.export).parameters:
            # Releases from before torch 2.9 count on its old default, which is to trace.
            tracing = functools.partial(torch.onnx.export, dynamo=False)
            patches.enter_context(mock.patch.object(torch.onnx, "export", tracing))
        if not whole:  # the exporter takes a very small file for a failure
            patches.enter_context(mock.patch.object(module, "file_size", lambda path: 1.0))
        if format == "ncnn":
            patches.enter_context(_pnnx_at_hand())
        try:
            exporter = module.Exporter(overrides={"format": format, "imgsz": size, "device": "cpu", "batch": 1})
            written = exporter(model=model)
        except (FileNotFoundError, subprocess.CalledProcessError) as error:
            # pnnx is a program of its own, whose crash shows only in the files that it has not written.
            raise NotExported("the converter, pnnx, crashes" if format == "ncnn" else describe(error)) from error
        except Exception as error:
            raise NotExported(describe(error)) from error
    # The first releases list every file that they have written on the way, and only log an error.
    paths = [str(path) for path in (written if isinstance(written, list) else [written]) if format in str(path)]
    if not paths:
        raise NotExported(f"`yolo export format={format}` writes no such model")
    return paths[-1], exporter.model


@contextlib.contextmanager
def _pnnx_at_hand() -> Iterator[None]:
    """Older releases download the pnnx program into the checkout, unless it is there or in the current folder."""
    program = Path(importlib.import_module("pnnx").EXEC_PATH)
    if not (place().package / program.name).is_file():
        try:
            Path(program.name).symlink_to(program)
        except OSError:  # Windows allows links only to some users
            shutil.copy(program, program.name)
    with mock.patch.dict(os.environ, PATH=os.pathsep.join([str(program.parent), os.environ.get("PATH", "")])):
        yield
