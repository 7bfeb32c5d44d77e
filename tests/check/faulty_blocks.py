"""Blocks with one mistake each, and a few sound ones that look like them. They are copied into a checkout."""

import os

import torch
from torch import nn
from ultralytics.nn.modules.block import SPPF, C2f, C3k, C3k2
from ultralytics.nn.modules.conv import Conv
from ultralytics.nn.modules.head import Detect


class Gate(nn.Module):
    def __init__(self, c=32):
        super().__init__()
        self.conv = nn.Conv2d(c, c, 1)

    def forward(self, x):
        return x * self.conv(x).sigmoid()


class C2f_SA(C2f):
    def __init__(self, c1, c2, n=1, shortcut=False, g=1, e=0.5):
        super().__init__(c1, c2, n, shortcut, g, e)
        self.m = nn.ModuleList(Gate(self.c) for _ in range(n))


class C2f_CoT(C2f):
    def __init__(self, c1, c2, n=1, shortcut=False, g=1, e=0.5):
        super().__init__(c1, c2, n, shortcut, int(g), e)
        self.m = nn.ModuleList(Gate(self.c) for _ in range(n))


class C2f_Branch(C2f_SA):
    pass


class C2f_Unlisted(C2f_CoT):
    pass


class Renamed(nn.Module):
    def __init__(self, c1, c2, n=1, shortcut=False, g=1, e=0.5):
        super().__init__()
        self.block = C2f(c1, c2, n, shortcut, g, e)

    def forward(self, x):
        return self.block(x)


class C2f_Pasted(Renamed):
    pass


class C3k2_CRA(C3k2):
    def __init__(self, c1, c2, n=1, c3k=False, e=0.5):
        super().__init__(c1, c2, n, c3k, e)
        for block in self.m:
            if isinstance(block, C3k):
                block.m = Gate(block.cv1.conv.out_channels)


class C3k2_Pasted(C2f):
    def __init__(self, c1, c2, n=1, c3k=False, e=0.5, g=1, shortcut=True):
        super().__init__(c1, c2, n, shortcut, g, e)
        self.m = nn.ModuleList(Gate(self.c) for _ in range(n))


class C2f_Gated(C2f):
    def __init__(self, c1, c2, n=1, shortcut=False):
        super().__init__(c1, c2, n, shortcut)
        self.gate, self.gain = Gate(c2), nn.Parameter(torch.zeros(1))  # so fresh weights hide the gate

    def forward(self, x):
        y = super().forward(x)
        return y + self.gain * self.gate(y)


class C2f_Sound(C2f_Gated):
    def forward_split(self, x):
        y = super().forward_split(x)
        return y + self.gain * self.gate(y)


class GatedConv(Conv):
    def __init__(self, c1, c2, k=1):
        super().__init__(c1, c2, k)
        self.gate = Gate(c2)

    def forward(self, x):
        return self.gate(super().forward(x))


class SoundConv(GatedConv):
    def forward_fuse(self, x):
        return self.gate(super().forward_fuse(x))


class SPPF_Gated(SPPF):
    pass


class SPPF_ReLU(SPPF):
    def __init__(self, c1, c2, k=5):
        super().__init__(c1, c2, k)
        self.cv1 = Conv(c1, c1 // 2, act=nn.ReLU())


class OneWidth(Gate):
    def __init__(self, c):
        super().__init__(c)


class Halve(Gate):
    def forward(self, x):
        return super().forward(x)[:, :16]


class Blend(nn.Module):
    def forward(self, xs):
        return xs[0] + xs[1]


class ThreeMaps(nn.Module):
    def forward(self, x):
        return [x, x, x]


class Incomplete(nn.Module):
    def forward(self, x):
        return rearrange(x)  # noqa: F821


class GpuOnly(nn.Module):
    def forward(self, x):
        if not x.is_cuda:
            raise RuntimeError("Not implemented on the CPU")
        return x


class NoHeads(nn.Module):
    def __init__(self, c=32):
        super().__init__()
        self.head_width = c // (c // 64)


class NoHidden(nn.Module):
    def __init__(self, c=32):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(c, c // 64), nn.Linear(c // 64, c))

    def forward(self, x):
        return x * self.mlp(x.mean((2, 3)))[..., None, None].sigmoid()


class Overflows(nn.Module):
    def forward(self, x):
        flat = x.flatten(2)
        energy = flat @ flat.transpose(1, 2)
        return ((energy @ energy).softmax(-1) @ flat).reshape(x.shape)


class Float32Inside(Gate):
    def forward(self, x):
        return super().forward(x + torch.zeros(x.shape))


class Float32Out(nn.Module):
    def forward(self, x):
        return x + torch.zeros(x.shape)


class Adaptive(nn.Module):
    def forward(self, x):
        return x * nn.functional.adaptive_avg_pool2d(x, 3).mean((2, 3), keepdim=True)


class Frozen(nn.Module):
    def forward(self, x):
        return x * float(x.detach().flatten()[:2].sum())


class Lambda(nn.Module):
    def __init__(self):
        super().__init__()
        self.double = lambda x: 2 * x

    def forward(self, x):
        return self.double(x)


class LateClass(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = globals().setdefault("Late", type("Late", (nn.SiLU,), {"__module__": __name__}))()

    def forward(self, x):
        return self.inner(x)


class Keeps(Gate):
    def forward(self, x):
        self.last = super().forward(x)
        return self.last


class PooledNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(32)

    def forward(self, x):
        return x * self.norm(x.mean((2, 3), keepdim=True)).sigmoid()


class Square(nn.Module):
    def forward(self, x):
        side = x.shape[2]
        return x.flatten(2).reshape(-1, 32, side, side)


class Unused(Gate):
    def __init__(self):
        super().__init__()
        self.spare = nn.Conv2d(32, 32, 1)


class InPlace(Gate):
    def forward(self, x):
        gate = self.conv(x).sigmoid()
        gate *= 2
        return x * gate


class ActivatesFirst(Gate):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.act = nn.ELU()

    def forward(self, x):
        x = x - 1
        return self.conv(self.act(x)) + x


class Views(nn.Module):
    def forward(self, x):
        return x.view(x.shape[0], -1).view(x.shape)


class Threshold(Gate):
    def forward(self, x):
        return x * (self.conv(x) > 0).to(x.dtype) + self.conv(x)


class FullAttention(nn.Module):
    def forward(self, x):
        flat = x.flatten(2)
        return (flat @ (flat.transpose(1, 2) @ flat).softmax(-1)).reshape(x.shape)


class NanInTraining(nn.Module):
    def forward(self, x):
        return x.log() if self.training and x.requires_grad and x.shape[0] == 1 and x.shape[2] != x.shape[3] else x


class DetectWithoutScores(Detect):
    def forward(self, x):
        outputs = super().forward(x)
        return {"boxes": outputs["boxes"], "feats": outputs["feats"]} if self.training else outputs


class DetectWithExtra(Detect):
    """The loss ignores its extra output."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.extra = nn.Conv2d(32, 1, 1)

    def forward(self, x):
        extra, outputs = self.extra(x[0]), super().forward(x)
        return {**outputs, "extra": extra} if self.training else outputs


class FoldsIntoBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 1)

    def forward(self, x):
        return self.conv(x.reshape(-1, 8, *x.shape[2:])).reshape(x.shape)


class SlightlyOff(nn.Module):
    def forward(self, x):
        return x * (1.005 if torch.jit.is_tracing() else 1.0)


class DetectOffInScores(Detect):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.cv3[0].insert(2, SlightlyOff())


class KillsTheConverter(nn.Module):
    def forward(self, x):
        if torch.onnx.is_in_onnx_export():
            os._exit(139)
        return x
