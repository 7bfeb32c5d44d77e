"""Make many variants in one process: `python with_timm.py PACKAGE REQUESTS COUNTS`, beside a checkout.

The backbone's probe runs here, and not in a process of its own that would import ultralytics and timm each time.
"""

import json
import sys
from pathlib import Path

import torch
from ultralytics.nn.tasks import parse_model

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probes import backbone
from yoloinject.variants import backbones
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request


def parsed(config):
    with torch.device("meta"):
        return parse_model(json.loads(json.dumps(config)), 3, verbose=False)[0]


def count(module):
    return sum(each.numel() for each in module.parameters())


def describe(checkout, options):
    try:
        variant = make_variant(checkout, Request(**options), Path(sys.executable))
    except Refusal as refusal:
        return {"refusal": str(refusal)}
    Path(variant.name).write_bytes(variant.data)
    config = variant.model.config
    return {
        "name": variant.name,
        "config": config,
        "rows": config["backbone"] + config["head"],
        "parameters": count(parsed(config)),
        "notes": variant.notes,
        "warnings": variant.warnings,
    }


def with_first_row(config, arguments):
    first, *rest = config["backbone"]
    return count(parsed(config | {"backbone": [[*first[:3], arguments], *rest]}))


backbones.run_probe = lambda probe, request, *_: json.loads(json.dumps(backbone.main(json.loads(json.dumps(request)))))
checkout, (requests, first_rows) = Checkout(Path(sys.argv[1])), map(json.loads, sys.argv[2:])
made = {name: describe(checkout, options) for name, options in requests.items()}
counts = {name: with_first_row(made["resnet18"]["config"], arguments) for name, arguments in first_rows.items()}
print(json.dumps(made | {"counts": counts}))
