"""What `row_classes` and `own_fusion` find when they train and validate a class, and the code that deals with it."""

from __future__ import annotations

from typing import Literal, TypedDict

Topic = Literal["sizes", "channels", "copying", "saving", "fusing", "other"]  # each has its own fix


class InUse(TypedDict):
    """A wrapper deals with each of these."""

    changes_input: bool  # in place
    frozen: list[str]  # the parameters that must stay fixed
    needs_float32: bool
    needs_own_inplace: bool  # its result changes when ultralytics sets `inplace` on its activations


# The trial runs what the wrapper's constructor will run.
FROZEN_TO_BUFFERS = """\
for path, part in self.named_modules():
    for name, weight in list(part.named_parameters(recurse=False)):
        if weight.is_floating_point() and not weight.requires_grad and ".dfl" not in f".{path}":
            delattr(part, name)
            part.register_buffer(name, weight.data)"""
