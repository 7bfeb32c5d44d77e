"""The blocks that replace SPPF as their descriptions read, step by step and with no thought for speed.

Each function is named after a catalogue entry, and computes its output from that entry's own layers and weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def pyramid(x: Tensor, k: int) -> Tensor:
    first = F.max_pool2d(x, k, 1, k // 2)
    second = F.max_pool2d(first, k, 1, k // 2)
    return torch.cat([x, first, second, F.max_pool2d(second, k, 1, k // 2)], 1)


def aspp(m: Any, x: Tensor) -> Any:
    overall = F.interpolate(m.overall(F.adaptive_avg_pool2d(x, 1)), x.shape[2:], mode="bilinear")
    return m.out(torch.cat([overall, m.point(x), *(conv(x) for conv in m.dilated)], 1))


def focal(m: Any, x: Tensor) -> Any:
    c = x.shape[1]
    projected = m.project(x)
    query, context, gates = projected[:, :c], projected[:, c : 2 * c], projected[:, 2 * c :]
    total = torch.zeros_like(context)
    for index, level in enumerate(m.levels):
        context = F.gelu(level(context))
        total = total + context * gates[:, index : index + 1]
    total = total + F.gelu(context.mean(2, keepdim=True).mean(3, keepdim=True)) * gates[:, -1:]
    return m.out(query * m.modulator(total))


def rfb(m: Any, x: Tensor) -> Any:
    first, second, third = (branch(x) for branch in m.branches)
    return F.relu(m.merge(torch.cat([first, second, third], 1)) * m.scale + m.shortcut(x))


def simsppf(m: Any, x: Tensor) -> Any:
    return m.cv2(pyramid(m.cv1(x), m.m.kernel_size))


def sppcspc(m: Any, x: Tensor) -> Any:
    """The authors pool side by side."""
    deep, k = m.before(x), m.pool.kernel_size
    pooled = [F.max_pool2d(deep, size, 1, size // 2) for size in (k, 2 * k - 1, 3 * k - 2)]
    return m.out(torch.cat([m.after(torch.cat([deep, *pooled], 1)), m.bypass(x)], 1))


def sppf_lska(m: Any, x: Tensor) -> Any:
    joined = pyramid(m.cv1(x), m.m.kernel_size)
    return m.cv2(joined * m.gate(joined))
