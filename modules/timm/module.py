"""Any timm model as a backbone.

The models are those of PyTorch Image Models, https://github.com/huggingface/pytorch-image-models
Nothing is loaded or downloaded here, since the trainer builds every model again from its yaml. As with a stock model,
a yaml starts from scratch, and a checkpoint carries weights.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

# ultralytics sets these on every layer, when it builds a model and when it loads one.
OVERWRITTEN = ("eps", "momentum", "inplace")
# With these, timm would load weights, or give other maps than the parser expects.
NOT_OPTIONS = ("pretrained", "checkpoint_path", "cache_dir", "features_only", "out_indices", "in_chans")


class Timm(nn.Module):
    """Return a timm model's feature maps at some strides, for an image with values from 0 to 1.

    `options` holds the model's `name` and the `strides`. `legacy` is for the parser, and the rest goes to timm.
    `channels` are those that the parser has recorded for the maps, if it has.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, c1: int, channels: list[int] | None, options: dict[str, Any]) -> None:
        super().__init__()
        if "name" not in options or not options.get("strides"):
            raise ValueError("Timm needs a name and strides, as in {name: resnet18, strides: [8, 16, 32]}.")
        # Normalising spreads a grey image over three channels. So weights for colour images all fit grey data too.
        c1 = 3 if c1 == 1 else c1
        self.c1, self.name, self.strides = c1, options["name"], list(options["strides"])
        self.options = {key: value for key, value in options.items() if key not in ("name", "strides", "legacy")}
        self.body = self.create()
        self.channels = self.body.feature_info.channels()
        if channels is not None and list(channels) != self.channels:
            raise ValueError(f"{self.name} gives {self.channels} channels, but its row says {channels}.")

        for key in ("mean", "std"):
            values = torch.tensor(self.body.pretrained_cfg[key], dtype=torch.float32)
            values = values if len(values) == c1 else values.mean().repeat(c1)
            self.register_buffer(key, values.view(1, c1, 1, 1))
        self.channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        self.settings = [
            (layer, key, vars(layer)[key]) for layer in self.body.modules() for key in OVERWRITTEN if key in vars(layer)
        ]

    def create(self, **loading: Any) -> Any:
        """Build timm's model, up to the last map that is wanted."""
        try:
            import timm
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"{error}. This backbone needs timm: pip install timm") from error
        if not timm.is_model(self.name):  # a name on the hub would start a download
            raise ValueError(f"timm {timm.__version__} has no model {self.name!r}.")
        for key in self.options:
            if key.startswith(NOT_OPTIONS):
                raise ValueError(f"{key} is no option of a backbone. `yoloinject weights --backbone` gives it weights.")

        arguments = {"features_only": True, "in_chans": self.c1, **self.options}
        offered = timm.create_model(self.name, **arguments).feature_info.info
        last_at = {feature["reduction"]: index for index, feature in enumerate(offered)}
        if self.strides != sorted(set(self.strides) & set(last_at)):
            raise ValueError(f"{self.name} has maps at the strides {list(last_at)}, not {self.strides}.")
        indices = [last_at[stride] for stride in self.strides]
        body = timm.create_model(self.name, out_indices=indices, **arguments, **loading)
        # EfficientNets and MobileNets keep, and run, the stages that nothing reads.
        if "stage" in offered[indices[-1]] and isinstance(getattr(body, "blocks", None), nn.Sequential):
            body.blocks = body.blocks[: offered[indices[-1]]["stage"]]
        return body

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        for layer, key, value in self.settings:
            if getattr(layer, key) != value:
                setattr(layer, key, value)
        maps = self.body((x - self.mean).div_(self.std))
        return [each.permute(0, 3, 1, 2).contiguous() for each in maps] if self.channels_last else list(maps)
