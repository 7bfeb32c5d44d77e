"""Show that every catalogue entry learns: at its default place, a small model fits a few drawn images.

python -m benchmarks.learning [KEY ...]

Each result goes into results.json at once. A later run repeats only those whose code or model has changed.
"""

import hashlib
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

import click
import torch
import yaml
from tabulate import tabulate

from benchmarks.learning import fitting
from benchmarks.learning.faults import FAULTS
from benchmarks.learning.fitting import CLASSES, IMAGES, SIDES, STEPS, Fit, fit
from yoloinject import Project
from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.losses import LOSSES
from yoloinject.modules.loss.options import BOX_LOSSES, MODIFIERS, modifiers_of
from yoloinject.probes.offline import block_network

RESULTS = Path(__file__).with_name("results.json")
STOCK_SEEDS = range(100, 108)
BACKBONE = "mobilenetv3_small_050"
PATIENCE = 4  # a model that misses the bar gets this many times the steps

Verdict = Literal["learns", "learns more slowly", "FAILS"]


class Case(NamedTuple):
    name: str
    key: str  # what `add` takes
    request: dict[str, Any]  # what `yaml` takes


def cases() -> Iterator[Case]:
    """Yield every way in which an entry goes into a model by default. An entry may be both a module and a neck."""
    listing = Project.list()
    manifests = {each.key: find_entry(each.key).manifest for each in listing.modules}
    needed = {key for manifest in manifests.values() for key in manifest.needs}
    for key, manifest in manifests.items():
        ways: dict[str, str] = {}
        if manifest.recommend:
            ways["module"] = key
        if manifest.neck or manifest.group == "neck":
            ways["neck"] = key
        if manifest.head or manifest.group == "head":
            ways["head"] = key
        if "timm" in manifest.packages:
            ways["backbone"] = BACKBONE
        if not ways and key not in needed:
            raise click.ClickException(f"{key} has no default place, and no other entry brings it along")
        for option, word in ways.items():
            yield Case(key if option == "module" else f"{key} ({option})", key, {option: word})
    for loss in listing.losses:
        yield Case(f"{loss.key} (loss)", LOSSES, {"loss": loss.key})
    for modifier, values in MODIFIERS.items():
        box = next(name for name in ("ciou", *BOX_LOSSES) if modifier in modifiers_of(name))
        yield Case(f"{modifier} (on {box})", LOSSES, {"loss": box, "set": {modifier: values.default}})


def small_base(project: Project, folder: Path) -> Path:
    """Write YOLO11n with half its channels."""
    model = yaml.safe_load(next(project.package.glob("cfg/models/**/yolo11.yaml")).read_text(encoding="utf-8"))
    model["scales"]["n"][1] /= 2
    # With the usual 16 bins, the first boxes are larger than these images, and the small shapes are never assigned one.
    path = folder / "yolo11n-small.yaml"
    path.write_text(yaml.safe_dump(model | {"nc": CLASSES, "reg_max": 4}, default_flow_style=None, sort_keys=False))
    return path


def shrink_decoder(path: Path) -> None:
    """RT-DETR's decoder does not follow the model's scale. At full size it costs as much as 20 other entries."""
    model = yaml.safe_load(path.read_text(encoding="utf-8"))
    _, _, head, arguments = model["head"][-1]
    if head == "RTDETRDecoder":
        arguments += [32, 20, 4, 4, 2, 64]  # channels, queries, points, heads, layers, feed-forward channels
        path.write_text(yaml.safe_dump(model, default_flow_style=None, sort_keys=False), encoding="utf-8")


class Record:
    """The fits so far. Each is kept with a digest of what it depends on."""

    def __init__(self) -> None:
        self.fits = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}

    def fit(self, name: str, path: Path, code: str, tamper: Any, seed: int, steps: int) -> Fit:
        method = Path(fitting.__file__).read_text(encoding="utf-8")
        model = yaml.safe_load(path.read_text(encoding="utf-8"))
        inputs = repr((method, model, code, version("ultralytics"), version("torch")))
        digest = hashlib.sha256(inputs.encode()).hexdigest()[:12]
        if self.fits.get(name, {}).get("digest") != digest:
            self.fits[name] = {"digest": digest}
        run = f"seed {seed}, {steps} steps"
        if run not in self.fits[name]:
            self.fits[name][run] = fit(path, seed, steps, tamper)
            click.echo(f"{name}, {run}: {self.fits[name][run]}", err=True)
            self._save()
        result: Fit = self.fits[name][run]
        return result

    def _save(self) -> None:
        lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(self.fits[name])}" for name in sorted(self.fits))
        unfinished = RESULTS.with_suffix(".tmp")
        unfinished.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
        unfinished.replace(RESULTS)


def code_of(key: str) -> str:
    entry = find_entry(key)
    return (entry.code if entry.path.exists() else "") + "".join(map(code_of, entry.manifest.needs))


def bar_from(stock: list[float]) -> float:
    """Allow three of the stock model's standard deviations, and at least what one missed shape costs."""
    return statistics.mean(stock) - max(3 * statistics.stdev(stock), 1 / (IMAGES * len(SIDES)))


def judge(train: Callable[[int, int], Fit], bar: float) -> tuple[Verdict, list[Fit]]:
    """Try one seed. After a miss, two more seeds must both pass. Failing that, a longer run may."""

    def passes(result: Fit) -> bool:
        return result["score"] >= bar and not result["problem"]

    fits = [train(0, STEPS)]
    if passes(fits[0]):
        return "learns", fits
    for seed in (1, 2):
        fits.append(train(seed, STEPS))
        if not passes(fits[-1]):
            break
    else:
        return "learns", fits
    if all(each["problem"] for each in fits):  # more steps would not cure that
        return "FAILS", fits
    fits.append(train(0, PATIENCE * STEPS))
    return "learns more slowly" if passes(fits[-1]) else "FAILS", fits


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, metavar="[KEY]...")
@click.option("--faults", is_flag=True, help="With keys: try the deliberately broken modules too, as a full run does.")
def main(chosen: tuple[str, ...], faults: bool) -> None:
    every = list(cases())
    if unknown := set(chosen) - {case.name.split()[0] for case in every}:
        raise click.BadParameter(f"{min(unknown)} is not in the catalogue")
    trials = [(case.name, case, None) for case in every if not chosen or case.name.split()[0] in chosen]
    by_name = {case.name: case for case in every}
    broken = [(name, by_name[fault.entry], fault.tamper) for name, fault in FAULTS.items() if faults or not chosen]

    block_network()
    torch.set_num_threads(1)
    record, verdicts, rows = Record(), {}, []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_VERBOSE="false")
        project = Project.init(Path(scratch, "checkout"))
        project.add(*dict.fromkeys(case.key for _, case, _ in trials + broken), verify=False)
        project.use()
        base = small_base(project, Path(scratch))
        stock = [record.fit("stock", base, "", None, seed, STEPS)["score"] for seed in STOCK_SEEDS]
        bar = bar_from(stock)
        click.echo(f"Stock: {statistics.mean(stock):.3f} ± {statistics.stdev(stock):.3f}. The bar is {bar:.3f}.")
        trainers = {}
        for number, (name, case, tamper) in enumerate(trials + broken):
            path = Path(scratch, f"yolo11n-{case.key}-{number}.yaml")  # ultralytics looks for "rtdetr" in the name
            project.yaml(base=base, output=path, **case.request)
            shrink_decoder(path)
            trainers[name] = partial(record.fit, name, path, code_of(case.key), tamper)
            trainers[name](0, STEPS)  # every entry gets its first run before any gets a long one
        for name, train in trainers.items():
            verdicts[name], fits = judge(train, bar)
            scores = ", ".join(f"{each['score']:.3f}" for each in fits)
            rows.append([name, verdicts[name], scores, fits[-1]["problem"]])
    click.echo(tabulate(rows, ["Entry", "Verdict", "mAP50-95", "Problem"], tablefmt="github", disable_numparse=True))
    sys.exit(any((verdict == "FAILS") != (name in FAULTS) for name, verdict in verdicts.items()))


if __name__ == "__main__":
    main()
