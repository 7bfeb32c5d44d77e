"""The self-attention layers as their descriptions read, with no thought for speed.

Each function is named after a catalogue entry, and computes its output from that entry's own layers and weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from tests.support.straightforward.convolutions import bilinear, places


def over_all_pixels(q: Tensor, k: Tensor, v: Tensor, heads: int, divisor: float) -> Tensor:
    queries, keys, values = (each.flatten(2).unflatten(1, (heads, -1)) for each in (q, k, v))
    shares = (queries.mT @ keys / divisor).softmax(3)
    return (values @ shares.mT).reshape(q.shape)


def biformer(m: Any, x: Tensor) -> Any:
    (b, c, h, w), n = x.shape, m.n_win
    maps = m.qkv(F.pad(x, (0, -w % n, 0, -h % n))).chunk(3, 1)
    tall, wide = maps[0].shape[2] // n, maps[0].shape[3] // n
    cut = (each.reshape(b, c, n, tall, n, wide).permute(0, 2, 4, 3, 5, 1) for each in maps)
    q, k, v = (each.reshape(b, n * n, tall * wide, c) for each in cut)
    choices = (q.mean(2) @ k.mean(2).mT).topk(m.topk).indices
    k, v = (torch.stack([each[i][choices[i]] for i in range(b)]).flatten(2, 3) for each in (k, v))
    q, k, v = (each.unflatten(3, (m.num_heads, -1)).transpose(2, 3) for each in (q, k, v))
    attended = ((q @ k.mT / c**0.5).softmax(4) @ v).transpose(2, 3)
    attended = attended.reshape(b, n, n, tall, wide, c).permute(0, 5, 1, 3, 2, 4).reshape(maps[2].shape)
    return m.out(attended + m.local(maps[2]))[:, :, :h, :w]


def dat(m: Any, image: Tensor) -> Any:
    q = m.query(image)
    by_group = (len(q) * m.groups, -1, *q.shape[2:])
    depthwise, norm, _, pointwise = m.offset
    offsets = pointwise(F.gelu(norm.norm(depthwise(q.reshape(by_group)).movedim(1, 3))).movedim(3, 1)).tanh() * m.reach
    y, x = places(image)
    moved = bilinear(image.reshape(by_group), y + 0.5 + offsets[:, 0], x + 0.5 + offsets[:, 1], "zeros")
    moved = moved.reshape(image.shape)
    attended = over_all_pixels(q, m.key(moved), m.value(moved), m.heads, (q.shape[1] / m.heads) ** 0.5)
    return m.out(attended + m.position(q))


def mhsa(m: Any, x: Tensor) -> Any:
    return over_all_pixels(m.query(x), m.key(x), m.value(x), m.heads, 1)
