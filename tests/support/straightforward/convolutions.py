"""The deformable, branched and dilated convolutions as their descriptions read, with no thought for speed.

Each function is named after a catalogue entry, and computes its output from that entry's own layers and weights.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def bilinear(x: Tensor, rows: Tensor, columns: Tensor, outside: str) -> Tensor:
    """Read each image at its own (h, w) positions, with pixel centres at whole numbers."""
    h, w = x.shape[2:]
    grid = torch.stack(torch.broadcast_tensors((2 * columns + 1) / w - 1, (2 * rows + 1) / h - 1), -1)
    return F.grid_sample(x, grid, padding_mode=outside, align_corners=False)


def places(output: Tensor, stride: int = 1) -> tuple[Tensor, Tensor]:
    """Return each output pixel's row and column in the input."""
    h, w = output.shape[-2:]
    return stride * torch.arange(h).reshape(h, 1), stride * torch.arange(w)


def cg(m: Any, x: Tensor) -> Any:
    u = m.reduce(x)
    y = m.context.act(m.context.bn(torch.cat((m.context.near(u), m.context.far(u)), 1)))
    y = y * m.gate.fc(F.adaptive_avg_pool2d(y, 1))
    return x + y if m.add else y


def dbb(m: Any, x: Tensor) -> Any:
    if hasattr(m, "conv"):
        return m.act(m.conv(x))

    def norm_and_pad(bn: Any, u: Tensor) -> Tensor:
        p = m.k // 2
        padded = F.pad(bn(u), [p] * 4)
        fill = (bn.bias - bn.weight * bn.running_mean / (bn.running_var + bn.eps).sqrt()).detach().reshape(-1, 1, 1)
        if p:
            padded[:, :, :p] = padded[:, :, -p:] = padded[:, :, :, :p] = padded[:, :, :, -p:] = fill
        return padded

    pooled = m.pool_bn(F.avg_pool2d(norm_and_pad(m.pool_in_bn, m.pool_in(x)), m.k, m.s))
    kernel = m.deep_in.weight + torch.eye(x.shape[1])[:, :, None, None]
    deep = m.deep_bn(F.conv2d(norm_and_pad(m.deep_in_bn, F.conv2d(x, kernel)), m.deep.weight, None, m.s))
    return m.act(m.conv1(x) + m.conv2(x) + pooled + deep)


def dcnv2(m: Any, x: Tensor) -> Any:
    from torchvision.ops import deform_conv2d  # here, since it takes seconds to import

    offsets, mask = m.offset(x).tensor_split([2 * m.k**2], 1)
    return m.act(m.bn(deform_conv2d(x, offsets, m.conv.weight, m.conv.bias, m.s, m.k // 2, mask=mask.sigmoid())))


def sum_of_taps(m: Any, u: Tensor, offsets: Tensor, weights: Tensor) -> Any:
    """Finish DCNv3 or DCNv4, given each group's offsets and weights as images of their own."""
    values = m.value(u).reshape(len(offsets), -1, *u.shape[2:])
    y, x = places(offsets, m.s)
    total: Any = 0
    for j in range(m.k):
        for i in range(m.k):
            t = j * m.k + i
            rows, columns = y + i - m.k // 2 + offsets[:, 2 * t + 1], x + j - m.k // 2 + offsets[:, 2 * t]
            total = total + bilinear(values, rows, columns, "zeros") * weights[:, t : t + 1]
    return m.out(total.reshape(len(u), -1, *offsets.shape[2:]))


def dcnv3(m: Any, x: Tensor) -> Any:
    u = m.adjust(x)
    depthwise, norm, _ = m.context
    context = F.gelu(norm.norm(depthwise(u).movedim(1, 3))).movedim(3, 1)
    by_group = (len(x) * m.groups, -1, *context.shape[2:])
    return sum_of_taps(m, u, m.offset(context).reshape(by_group), m.mask(context).reshape(by_group).softmax(1))


def dcnv4(m: Any, x: Tensor) -> Any:
    u, taps = m.adjust(x), m.k**2
    predicted = m.offset_mask(u)[:, : 3 * taps * m.groups]
    predicted = predicted.reshape(-1, 3 * taps, *predicted.shape[2:])
    return sum_of_taps(m, u, predicted[:, : 2 * taps], predicted[:, 2 * taps :])


def dwr(m: Any, x: Tensor) -> Any:
    t = m.reduce(x)
    return x + m.out(torch.cat((m.branches[0](t), m.branches[1](t), m.branches[2](t)), 1))


def snake(m: Any, image: Tensor) -> Any:
    steps, centre = m.steps(image).chunk(2, 1)[m.vertical], m.k // 2
    y, x = places(image)
    taps = []
    for t in range(m.k):
        drift = m.extend_scope * (steps[:, t:centre] if t < centre else steps[:, centre + 1 : t + 1]).sum(1)
        rows, columns = (y + t - centre, x + drift) if m.vertical else (y + drift, x + t - centre)
        taps.append(bilinear(image, rows, columns, "border"))
    return m.mix(torch.stack(taps, 2).flatten(1, 2))


def dysnake(m: Any, x: Tensor) -> Any:
    return m.out(torch.cat((m.square(x), snake(m.horizontal, x), snake(m.vertical, x)), 1))


def eucb(m: Any, x: Tensor) -> Any:
    return m.pointwise(m.depthwise(F.interpolate(x, scale_factor=m.scale, mode="nearest")))


def ldconv(m: Any, image: Tensor) -> Any:
    h, w = image.shape[2:]
    offsets, side = m.offset(image), round(m.num_param**0.5)
    y, x = places(offsets, m.s)
    points = []
    for n in range(m.num_param):
        rows, columns = y + n // side + offsets[:, n], x + n % side + offsets[:, m.num_param + n]
        factor = (1 + ((rows < 0) | (rows >= h - 1))) * (1 + ((columns < 0) | (columns >= w - 1)))
        points.append(bilinear(image, rows, columns, "border") * factor.unsqueeze(1))
    return m.mix(torch.stack(points, 2).flatten(1, 2))


def pinwheel(m: Any, x: Tensor) -> Any:
    k, extra = m.k, m.s - 1
    pads = ((k, 0, 1, 0), (0, k, 0, 1), (0, 1, k, 0), (1, 0, 0, k))
    a, b, c, d = (F.pad(x, (left, right + extra, top, bottom + extra)) for left, right, top, bottom in pads)
    return m.out(torch.cat((m.horizontal(a), m.horizontal(b), m.vertical(c), m.vertical(d)), 1))
