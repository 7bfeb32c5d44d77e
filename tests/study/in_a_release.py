"""Ask another release's real trainer a question: `python in_a_release.py PACKAGE QUESTION DATA`."""

import json
import os
import sys
from pathlib import Path

import torch

from yoloinject.probes import target
from yoloinject.probes.settings import use_scratch_settings
from yoloinject.probes.training.learning_rates import number_head_as, rates_depend_on_numbers
from yoloinject.probes.training.scoring import score
from yoloinject.probes.training.trainers import make_trainer, new_model, plain_loader, resets_weights


def detector(identities):
    """Make a model whose head has the number `identities + 3`, just after a C3, which has a `cv3` too."""
    rows = [[-1, 1, "Conv", [16, 3, 2]], [-1, 1, "Conv", [16, 3, 2]], *[[-1, 1, "nn.Identity", []]] * identities]
    return {"nc": 2, "backbone": [*rows, [-1, 1, "C3", [16]]], "head": [[[-1], 1, "Detect", ["nc"]]]}


def boosted(trainer):
    """Return the parts that learn faster than lr0, such as 23.cv3."""
    optimizer = trainer.build_optimizer(model=trainer.model, name="MuSGD", lr=0.01)
    rates = {id(tensor): group["lr"] for group in optimizer.param_groups for tensor in group["params"]}
    return sorted(
        {".".join(name.split(".")[1:3]) for name, each in trainer.model.named_parameters() if rates[id(each)] > 0.01}
    )


def learning_rates(data):
    answers = {}
    for head, baseline in ((23, 23), (24, 23), (124, 23), (23, 22), (24, 24)):
        arguments = {"data": data, "device": "cpu", "optimizer": "MuSGD"}
        trainer = make_trainer("tiny.yaml", detector(head - 3), arguments, Path("run").absolute())
        stock, audit = boosted(trainer), rates_depend_on_numbers(trainer, trainer.model, baseline, 8)
        number_head_as(trainer, baseline)
        answers[f"{head} like {baseline}"] = [stock, boosted(trainer), audit]
    return answers


def classifier_weights(data):
    rows = {"backbone": [[-1, 1, "Conv", [16, 3, 2]]], "head": [[-1, 1, "Classify", ["nc"]]]}
    config = {"nc": 2, "depth_multiple": 1.0, "width_multiple": 1.0, **rows}
    arguments = {"data": data, "device": "cpu", "epochs": 1, "imgsz": 32, "batch": 4, "workers": 0, "plots": False}
    trainer = make_trainer("tiny.yaml", config, arguments, Path("run").absolute())
    source, started = trainer.model, new_model(trainer, config, trainer.model)
    answers = [resets_weights(trainer, source), all(map(torch.equal, source.parameters(), started.parameters()))]
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    trainer.train()
    return [*answers, score(trainer, "val", plain_loader(trainer, "val"))["metrics"]]


if __name__ == "__main__":
    package = Path(sys.argv[1])
    sys.path.insert(0, str(package.parent))
    use_scratch_settings(package, Path.cwd())
    target.enter(target.Place(package, Path(), 0))
    question = {"learning_rates": learning_rates, "classifier_weights": classifier_weights}[sys.argv[2]]
    Path("answer.json").write_text(json.dumps(question(sys.argv[3])), encoding="ascii")
