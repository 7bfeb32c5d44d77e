"""The method of docs/fingerprints.md. It runs on Python 3.8 too."""

import numpy as np
import torch


def seeded(seed, shape):
    # NumPy never changes RandomState's stream; torch makes no such promise.
    return torch.tensor(np.random.RandomState(seed).standard_normal(tuple(shape)), dtype=torch.float32)


def joined(output):
    """Flatten and join the levels of a list of maps, or of a head's raw outputs."""
    raw = output[1] if isinstance(output, tuple) else output
    if isinstance(raw, dict):
        return torch.cat((raw["boxes"], raw["scores"]), 1)
    return torch.cat([each.flatten(2) for each in output], 2) if isinstance(output, list) else output


@torch.no_grad()
def fingerprint(module, shapes, gain):
    """Return the output's root mean square and three projections of it, under weights that depend only on size."""
    for parameter in module.parameters():
        parameter.copy_(seeded(parameter.numel(), parameter.shape) / parameter.numel() ** 0.25)
    inputs = [gain * seeded(seed, shape) for seed, shape in enumerate(shapes, 1)]
    y = joined(module.eval()(inputs if len(inputs) > 1 else inputs[0])).double()
    projections = [float((y * seeded(seed, y.shape)).sum() / y.norm()) for seed in (101, 102, 103)]
    return [float(y.norm()) / y.numel() ** 0.5, *projections]
