"""The units, samplers and fusion nodes as their descriptions read, step by step and with no thought for speed.

Each function is named after a catalogue entry, and computes its output from that entry's own layers and weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

HAAR = torch.tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]).reshape(4, 1, 2, 2) / 2


def even(x: Tensor) -> Tensor:
    h, w = x.shape[2:]
    return F.pad(x, (0, w % 2, 0, h % 2)) if h % 2 or w % 2 else x


def drop_path(m: Any, branch: Tensor) -> Any:
    if not (m.training and m.drop_path):
        return branch
    return branch * (branch.new_empty(len(branch), 1, 1, 1).bernoulli_(1 - m.drop_path) / (1 - m.drop_path))


def asff(m: Any, x: list[Tensor]) -> Any:
    maps = [adapter(each) for adapter, each in zip(m.adapters, x[::-1], strict=True)]
    maps = [F.interpolate(each, x[2 - m.level].shape[2:]) if i < m.level else each for i, each in enumerate(maps)]
    shares = m.select(torch.cat([gate(each) for gate, each in zip(m.gates, maps, strict=True)], 1)).softmax(1)
    return m.out(maps[0] * shares[:, 0:1] + maps[1] * shares[:, 1:2] + maps[2] * shares[:, 2:3])


def bifpn(m: Any, x: list[Tensor]) -> Any:
    shares = m.w / (m.w.sum() + 1e-4)
    return torch.cat([shares[i] * each for i, each in enumerate(x)], 1)


def carafe(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    k, s = m.k_up, m.scale
    weights = F.pixel_shuffle(m.encode(m.compress(x)), s).softmax(1)
    neighbours = F.unfold(F.interpolate(x, scale_factor=s), k, dilation=s, padding=k // 2 * s)
    return torch.einsum("bkhw,bckhw->bchw", weights, neighbours.reshape(b, c, k * k, s * h, s * w))


def cot(m: Any, x: Tensor) -> Any:
    r = m.cv1(x)
    keys, values = m.conv_k(r), m.conv_v(r)
    y = m.cv2(m.attn_conv1(torch.cat((r, keys), 1)).sigmoid() * values + keys)
    return x + y if m.add else y


def dysample(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    s, g = m.scale, m.groups
    source = x if m.style == "lp" else F.pixel_shuffle(x, s)
    offsets = m.offset(source) * (0.25 if m.scope is None else 0.5 * m.scope(source).sigmoid())
    if m.style == "pl":
        offsets = F.pixel_unshuffle(offsets, s)
    within = (torch.arange(s) + 0.5) / s
    i, j, row, column = torch.meshgrid(within, within, torch.arange(h).float(), torch.arange(w).float(), indexing="ij")
    positions = offsets.reshape(b, 2, g, s, s, h, w) + torch.stack((column + j, row + i)).unsqueeze(1)
    grid = 2 * positions / torch.tensor([w, h]).reshape(2, 1, 1, 1, 1, 1) - 1
    grid = grid.permute(0, 2, 5, 3, 6, 4, 1).reshape(b * g, s * h, s * w, 2)
    y = F.grid_sample(x.reshape(b * g, -1, h, w), grid, padding_mode="border", align_corners=False)
    return y.reshape(b, c, s * h, s * w)


def gsconv(m: Any, x: Tensor) -> Any:
    u = m.cv1(x)
    y = torch.cat((u, m.cv2(u)), 1)
    return torch.cat((y[:, 0::2], y[:, 1::2]), 1)


def hwd(m: Any, x: Tensor) -> Any:
    x = even(x)
    a, b, c, d = x[..., 0::2, 0::2], x[..., 0::2, 1::2], x[..., 1::2, 0::2], x[..., 1::2, 1::2]
    return m.conv(torch.cat((a + b + c + d, a + b - c - d, a - b + c - d, a - b - c + d), 1) / 2)


def odconv(m: Any, x: Tensor) -> Any:
    op = m.conv
    b, _, h, w = x.shape
    descriptor = op.bn(op.squeeze(F.adaptive_avg_pool2d(x, 1))).relu()
    kernels = op.weight.reshape(1, -1, op.c2, *op.weight.shape[1:])
    if op.kernel_mix is not None:
        kernels = op.kernel_mix(descriptor).softmax(1).reshape(b, -1, 1, 1, 1, 1) * kernels
    kernels = kernels.sum(1).expand(b, -1, -1, -1, -1)
    if op.tap_gate is not None:
        kernels = kernels * op.tap_gate(descriptor).sigmoid().reshape(b, 1, 1, op.k, op.k)
    gated = (x * op.input_gate(descriptor).sigmoid()).reshape(1, -1, h, w)
    y = F.conv2d(gated, kernels.flatten(0, 1), None, op.stride, op.padding, op.dilation, b * op.groups)
    y = y.reshape(b, op.c2, *y.shape[2:])
    return m.act(m.bn(y if op.output_gate is None else y * op.output_gate(descriptor).sigmoid()))


def pconv(m: Any, x: Tensor) -> Any:
    x = m.adjust(x)
    c = m.pconv.conv.in_channels
    return x + drop_path(m, m.mlp(torch.cat((m.pconv.conv(x[:, :c]), x[:, c:]), 1)))


def rfaconv(m: Any, x: Tensor) -> Any:
    c, k = x.shape[1], m.features.conv.kernel_size[0]
    scores = m.score(F.avg_pool2d(x, k, m.features.conv.stride, k // 2))
    attention = scores.unflatten(1, (c, k * k)).softmax(2).flatten(1, 2)
    tiles = F.pixel_shuffle(m.features(x) * attention, k)
    y = F.conv2d(tiles, m.mix.conv.weight.reshape(-1, c, k, k), m.mix.conv.bias, stride=k)
    return m.mix.act(m.mix.bn(y) if hasattr(m.mix, "bn") else y)


def scconv(m: Any, x: Tensor) -> Any:
    r = (m.gn(x) * (m.gn.weight / m.gn.weight.sum())[:, None, None]).sigmoid()
    above = r > torch.tensor(m.logit).sigmoid()
    strong, weak = torch.where(above, 1, r) * x, torch.where(above, 0, r) * x
    first, second = weak.chunk(2, 1)
    upper, lower = torch.split(strong + torch.cat((second, first), 1), m.sizes, 1)
    upper, lower = m.squeeze_upper(upper), m.squeeze_lower(lower)
    y = torch.cat((m.grouped(upper) + m.point_upper(upper), m.point_lower(lower), lower), 1)
    first, second = (y * F.adaptive_avg_pool2d(y, 1).softmax(1)).chunk(2, 1)
    return first + second


def spd(m: Any, x: Tensor) -> Any:
    x = even(x)
    return m.conv(torch.cat((x[..., 0::2, 0::2], x[..., 1::2, 0::2], x[..., 0::2, 1::2], x[..., 1::2, 1::2]), 1))


def star(m: Any, x: Tensor) -> Any:
    t = m.dwconv(x)
    return x + drop_path(m, m.dwconv2(m.g(F.relu6(m.f1(t)) * m.f2(t))))


def wtconv(m: Any, x: Tensor) -> Any:
    c = x.shape[1]
    filters = HAAR.repeat(c, 1, 1, 1)
    low, levels = x, []
    for layer in m.wavelets:
        bands = F.conv2d(even(low), filters, stride=2, groups=c)
        levels.append((layer.conv(bands) * layer.scale[:, None, None], low.shape[2:]))
        low = bands[:, 0::4]
    result = None
    for bands, (h, w) in reversed(levels):
        if result is not None:
            split = bands.unflatten(1, (c, 4))
            bands = torch.cat((split[:, :, :1] + result.unsqueeze(2), split[:, :, 1:]), 2).flatten(1, 2)
        result = F.conv_transpose2d(bands, filters, stride=2, groups=c)[:, :, :h, :w]
    y = m.base.conv(x) * m.base.scale[:, None, None] + result
    return y[:, :, :: m.stride, :: m.stride] if m.stride > 1 else y
