"""The attention modules as their descriptions read, step by step and with no thought for speed.

Each function is named after a catalogue entry, and computes its output from that entry's own layers and weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def pool(x: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(x, 1)


def profiles(x: Tensor) -> Tensor:
    """Join the means of the rows and of the columns into one column."""
    h, w = x.shape[2:]
    return torch.cat((F.adaptive_avg_pool2d(x, (h, 1)), F.adaptive_avg_pool2d(x, (1, w)).transpose(2, 3)), 2)


def max_and_mean(x: Tensor) -> Tensor:
    return torch.cat((x.max(1, keepdim=True)[0], x.mean(1, keepdim=True)), 1)


def ca(m: Any, x: Tensor) -> Any:
    rows, columns = m.squeeze(profiles(x)).split(x.shape[2:], 2)
    return x * m.conv_h(rows).sigmoid() * m.conv_w(columns.transpose(2, 3)).sigmoid()


def caa(m: Any, x: Tensor) -> Any:
    return x * m.conv2(m.v_conv(m.h_conv(m.conv1(F.avg_pool2d(x, 7, 1, 3))))).sigmoid()


def cbam(m: Any, x: Tensor) -> Any:
    y = x * m.channel_attention.fc(pool(x)).sigmoid()
    return y * m.spatial_attention.cv1(torch.cat((y.mean(1, keepdim=True), y.max(1, keepdim=True)[0]), 1)).sigmoid()


def cbam_paper(m: Any, x: Tensor) -> Any:
    size = x.shape[2:]
    scores = m.mlp(F.avg_pool2d(x, size).flatten(1)) + m.mlp(F.max_pool2d(x, size).flatten(1))
    y = x * scores.sigmoid()[:, :, None, None]
    return y if m.spatial is None else y * m.spatial(max_and_mean(y))


def cpca(m: Any, x: Tensor) -> Any:
    u = F.gelu(m.mix(x))
    y = u * (m.mlp(F.adaptive_avg_pool2d(u, 1)) + m.mlp(F.adaptive_max_pool2d(u, 1)))
    t = m.square(y)
    return m.mix(m.mix(t + m.strips[0](t) + m.strips[1](t) + m.strips[2](t)) * y)


def cra(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    heads = m.num_heads
    q = m.q(x.flatten(2).transpose(1, 2)).reshape(b, -1, heads, 1).transpose(1, 2)
    pooled = F.avg_pool2d(x, (min(m.pool_ratio, h), min(m.pool_ratio, w)))
    context = F.gelu(m.norm(m.sr(pooled).flatten(2).transpose(1, 2)))
    k = m.k(context).reshape(b, -1, heads, 1).transpose(1, 2)
    v = m.v(context).reshape(b, -1, heads, c // heads).transpose(1, 2)
    attention = (q @ k.transpose(2, 3) * (c / heads) ** -0.5).softmax(3)
    return m.proj((attention @ v).transpose(1, 2).reshape(b, -1, c)).transpose(1, 2).reshape(b, c, h, w)


def eca(m: Any, x: Tensor) -> Any:
    return x * m.conv(pool(x).squeeze(3).transpose(1, 2)).transpose(1, 2).unsqueeze(3).sigmoid()


def ela(m: Any, x: Tensor) -> Any:
    rows, columns = m.gn(m.conv(x.mean(3))).sigmoid(), m.gn(m.conv(x.mean(2))).sigmoid()
    return x * rows.unsqueeze(3) * columns.unsqueeze(2)


def ema(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    u = x.reshape(b * m.groups, -1, h, w)
    rows, columns = m.conv1x1(profiles(u)).split((h, w), 2)
    p = m.gn(u * rows.sigmoid() * columns.transpose(2, 3).sigmoid())
    q = m.conv3x3(u)
    from_p, from_q = (pool(branch).flatten(2).transpose(1, 2).softmax(2) for branch in (p, q))
    scores = from_p @ q.flatten(2) + from_q @ p.flatten(2)
    return (u * scores.reshape(-1, 1, h, w).sigmoid()).reshape(b, c, h, w)


def gam(m: Any, x: Tensor) -> Any:
    first, _, second, _ = m.channel
    hidden = F.linear(x.permute(0, 2, 3, 1), first.weight.flatten(1), first.bias).relu()
    y = x * F.linear(hidden, second.weight.flatten(1), second.bias).permute(0, 3, 1, 2).sigmoid()
    return y * m.spatial(y)


def gc(m: Any, x: Tensor) -> Any:
    weights = m.score(x).flatten(2).softmax(2)
    return x + m.transform((x.flatten(2) @ weights.transpose(1, 2)).flatten(1))[:, :, None, None]


def lsk(m: Any, x: Tensor) -> Any:
    p = m.near(x)
    p, q = m.reduce_near(p), m.reduce_far(m.far(p))
    both = torch.cat((p, q), 1)
    shares = m.select(torch.cat((both.mean(1, keepdim=True), both.max(1, keepdim=True)[0]), 1)).sigmoid()
    return x * m.expand(p * shares[:, :1] + q * shares[:, 1:])


def lska(m: Any, x: Tensor) -> Any:
    return x * m.gate(x)


def mlca(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    s = m.local_size
    grid = F.adaptive_avg_pool2d(x, s)
    whole = m.conv_global(pool(grid).reshape(b, 1, c)).sigmoid().reshape(b, c, 1, 1)
    local = m.conv_local(grid.permute(0, 2, 3, 1).reshape(b, 1, -1)).reshape(b, s, s, c).permute(0, 3, 1, 2).sigmoid()
    return x * F.adaptive_avg_pool2d(m.local_weight * local + (1 - m.local_weight) * whole, (h, w))


def nam(m: Any, x: Tensor) -> Any:
    scales = m.bn.weight.detach().abs()
    return x * (m.bn(x) * (scales / scales.sum())[:, None, None]).sigmoid()


def sa(m: Any, x: Tensor) -> Any:
    b, c, h, w = x.shape
    first, second = x.reshape(b * m.G, -1, h, w).chunk(2, 1)
    first = first * (m.cweight * pool(first) + m.cbias).sigmoid()
    second = second * (m.sweight * m.gn(second) + m.sbias).sigmoid()
    return torch.cat((first, second), 1).reshape(b, 2, c // 2, h, w).transpose(1, 2).reshape(b, c, h, w)


def se(m: Any, x: Tensor) -> Any:
    return x * m.fc(pool(x))


def simam(m: Any, x: Tensor) -> Any:
    q = (x - x.mean((2, 3), keepdim=True)).pow(2)
    v = q.sum((2, 3), keepdim=True) / (x.shape[2] * x.shape[3] - 1)
    return x * (q / (4 * (v + m.e_lambda)) + 0.5).sigmoid()


def sk(m: Any, x: Tensor) -> Any:
    branches = torch.stack((m.near(x), m.far(x)), 1)
    scores = m.select(m.bn(m.squeeze(pool(branches.sum(1)))).relu())
    return (branches * scores.reshape(len(x), 2, -1, 1, 1).softmax(1)).sum(1)


def triplet(m: Any, x: Tensor) -> Any:
    gated = []
    for gate, axis in ((m.cw, 2), (m.hc, 3), (m.hw, 1)):
        if gate is not None:
            rotated = x.transpose(1, axis).contiguous()
            gated.append((rotated * gate(max_and_mean(rotated))).transpose(1, axis).contiguous())
    return sum(gated[1:], gated[0]) / len(gated)
