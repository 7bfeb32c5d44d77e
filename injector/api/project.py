"""`Project`: one checkout, with a method for each command. Each imports what it needs only when it is called."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from yoloinject.checkout.locate import CURE, is_package, named_package, nearby_package
from yoloinject.errors import Refusal, refusing_os_errors
from yoloinject.interpreter import find_python, imported_copy
from yoloinject.progress import Progress, Step, ignore
from yoloinject.tables import Table

if TYPE_CHECKING:
    from yoloinject.api.applying import Applied
    from yoloinject.api.description import Description
    from yoloinject.api.injecting import Injection, Run
    from yoloinject.api.listing import Listing
    from yoloinject.api.status import Status
    from yoloinject.api.upgrading import Upgrade
    from yoloinject.check.run import CheckResult
    from yoloinject.checkout.checkout import Checkout
    from yoloinject.figures.diagram.draw import Diagram
    from yoloinject.figures.heatmap.result import Heatmap
    from yoloinject.probes.messages.heatmap import Method
    from yoloinject.study.comparison import Comparison
    from yoloinject.user_modules.scaffold import Scaffold
    from yoloinject.variants.layers import Layers
    from yoloinject.variants.write import WrittenVariant
    from yoloinject.weights.write import Weights

StrPath = str | os.PathLike[str]


class Project:
    """An ultralytics checkout. Its methods return values and never print; bad input raises `Refusal`.

    `target` is as the option --target. `python` builds the models; by default it is this one. `progress` is called with
    each `Step` of long work. Every call reads the files afresh, so you may edit them between calls.
    """

    def __init__(
        self, target: StrPath | None = None, *, python: StrPath | None = None, progress: Progress = ignore
    ) -> None:
        self.python = _python(python)
        self.progress = progress
        found = named_package(Path(target)) if target else nearby_package()
        # With no checkout nearby, the installed copy may be read. It is edited only when it is named.
        self.is_fallback = found is None
        package = found or imported_copy(self.python)
        if not package or not is_package(package):
            raise _no_checkout()
        self.package = package

    def __repr__(self) -> str:
        return f"Project({str(self.package)!r})"

    @classmethod
    @refusing_os_errors()
    def init(
        cls,
        folder: StrPath = "ultralytics",
        *,
        exist_ok: bool = False,
        python: StrPath | None = None,
        progress: Progress = ignore,
    ) -> "Project":
        """Copy the installed ultralytics into a new folder. With `exist_ok`, open a copy that is there already."""
        from yoloinject.checkout.copying import copy_installed, installed_package

        root = Path(folder)
        if not (exist_ok and is_package(root / "ultralytics")):
            source = installed_package(_python(python))
            copy_installed(source, root)
            progress(Step("create", f"{root}, a copy of {source}"))
        return cls(root, python=python, progress=progress)

    @refusing_os_errors()
    def upgrade(self, *, force: bool = False, verify: bool = True) -> "Upgrade":
        """Replace a copy that `init` made with the installed release, and register its modules again."""
        from yoloinject.api.upgrading import upgrade

        return upgrade(self._editing(dry_run=False, verify=verify), force=force)

    @refusing_os_errors()
    def use(self) -> None:
        """Make this process, and every process that it starts, import this checkout."""
        from yoloinject.api.importing import use

        use(self._checkout())

    @refusing_os_errors()
    def add(
        self,
        *modules: StrPath,
        dry_run: bool = False,
        verify: bool = True,
        prefix: str | None = None,
        class_name: str | None = None,
        slot: str | None = None,
        key: str | None = None,
        set: Mapping[str, object] | str | Sequence[str] = (),
    ) -> "Injection":
        """Inject modules: keys from the catalogue, your own files or folders, or what a .pt or a .yaml needs."""
        from yoloinject.api.injecting import add, own_settings
        from yoloinject.user_modules.words import OwnOptions

        own = OwnOptions(class_name, slot and slot.lower(), key and key.lower(), own_settings(set))
        return add(self._editing(dry_run, verify), _words(modules), prefix, own)

    @refusing_os_errors()
    def remove(self, *modules: StrPath, all: bool = False, force: bool = False, dry_run: bool = False) -> "Injection":
        """Take modules out again, and restore the files to the byte."""
        from yoloinject.api.injecting import remove

        return remove(self._editing(dry_run, verify=False), _words(modules), everything=all, force=force)

    @refusing_os_errors()
    def sync(self, *, dry_run: bool = False, verify: bool = True) -> "Injection":
        """Register and update the injected modules, as after an upgrade."""
        from yoloinject.api.injecting import sync

        return sync(self._editing(dry_run, verify))

    @refusing_os_errors()
    def status(self) -> "Status":
        """Say what is injected, and whether it is still registered."""
        from yoloinject.api.status import status

        return status(self._checkout(), self.python)

    @refusing_os_errors()
    def layers(self, model: StrPath) -> "Layers":
        """Return the rows of a model yaml or a checkpoint, with level, stride and channels."""
        from yoloinject.handover.stored_yaml import load_yaml_or_checkpoint
        from yoloinject.variants.layers import list_layers

        checkout = self._checkout()
        return list_layers(checkout, self.python, model=load_yaml_or_checkpoint(checkout, os.fspath(model)))

    @refusing_os_errors()
    def yaml(
        self,
        *,
        base: StrPath,
        levels: str | None = None,
        trim_backbone: bool = False,
        neck: str | None = None,
        backbone: str | None = None,
        head: str | None = None,
        module: str | None = None,
        loss: str | None = None,
        replace: str | int | Sequence[str | int] = (),
        insert: str | Sequence[str] = (),
        set: Mapping[str, object] | str | Sequence[str] = (),
        nc: int | None = None,
        output: StrPath | None = None,
        force: bool = False,
        dry_run: bool = False,
        verify: bool = True,
    ) -> "WrittenVariant":
        """Write a variant of a model that uses an injected module. Give its `path` to `YOLO()`."""
        from yoloinject.variants.write import write_variant

        return write_variant(
            self._checkout(),
            self.python,
            base=os.fspath(base),
            levels=levels,
            trim_backbone=trim_backbone,
            neck=neck,
            backbone=backbone,
            head=head,
            module=module,
            loss=loss,
            replace=replace,
            insert=insert,
            set=set,
            nc=nc,
            output=os.fspath(output) if output else None,
            force=force,
            dry_run=dry_run,
            verify=verify,
        )

    @refusing_os_errors()
    def apply(
        self,
        recipe: StrPath,
        *,
        output: StrPath | None = None,
        force: bool = False,
        dry_run: bool = False,
        verify: bool = True,
    ) -> "Applied":
        """Inject what a recipe needs, and write its model. Give the result's `path` to `YOLO()`."""
        from yoloinject.api.applying import apply_recipe

        return apply_recipe(self._editing(dry_run, verify), Path(recipe), Path(output) if output else None, force=force)

    @refusing_os_errors()
    def check(
        self,
        *models: StrPath,
        base: StrPath | None = None,
        imgsz: int = 640,
        cost: bool = True,
        onnx: bool = False,
        ncnn: bool = False,
        openvino: bool = False,
        torchscript: bool = False,
    ) -> "CheckResult":
        """Find what is wrong with any model yamls, and what they cost."""
        from yoloinject.check.run import check

        return check(
            self._checkout(),
            self.python,
            *_words(models),
            base=os.fspath(base) if base else None,
            imgsz=imgsz,
            cost=cost,
            onnx=onnx,
            ncnn=ncnn,
            openvino=openvino,
            torchscript=torchscript,
            progress=self.progress,
        )

    @refusing_os_errors()
    def weights(
        self,
        model: StrPath,
        *,
        source: StrPath | None = None,
        backbone: StrPath | bool = False,
        output: StrPath | None = None,
        force: bool = False,
    ) -> "Weights":
        """Carry the weights of the checkpoint `source` over to a variant, and write a checkpoint to train from.

        `backbone` is a file with timm's weights for the variant's timm backbone, or True to have timm download them.
        """
        from yoloinject.weights.write import write_weights

        return write_weights(
            self._checkout(),
            self.python,
            os.fspath(model),
            source=Path(source) if source else None,
            backbone=Path(backbone) if backbone and backbone is not True else bool(backbone),
            output=Path(output) if output else None,
            force=force,
            progress=self.progress,
        )

    @refusing_os_errors()
    def compare(
        self,
        *models: StrPath,
        data: StrPath,
        seeds: int = 3,
        out: StrPath = "study",
        source: StrPath | None = None,
        backbone_weights: StrPath | Sequence[StrPath] = (),
        split: str = "val",
        ablation: str | None = None,
        base: StrPath | None = None,
        levels: str | Sequence[str] = (),
        trim_backbone: bool = False,
        neck: str | Sequence[str] = (),
        backbone: str | Sequence[str] = (),
        head: str | Sequence[str] = (),
        module: str | Sequence[str] = (),
        loss: str | Sequence[str] = (),
        replace: str | Sequence[str] = (),
        insert: str | Sequence[str] = (),
        set: Mapping[str, object] | None = None,
        device: str | int | None = None,
        ray: str | None = None,
        train: Mapping[str, object] | None = None,
        **keywords: object,
    ) -> "Comparison":
        """Train models over several seeds, and report their differences from the first.

        The first may be a recipe, whose steps are then added one at a time, or as `ablation` says.
        Every further keyword, such as `epochs`, goes to ultralytics' trainer, and so does each entry of `train`.
        """
        from yoloinject.study.compare import compare

        return compare(
            self._checkout(),
            self.python,
            *models,
            data=data,
            seeds=seeds,
            out=out,
            weights=source,
            backbone_weights=backbone_weights,
            split=split,
            ablation=ablation,
            base=base,
            levels=levels,
            trim_backbone=trim_backbone,
            neck=neck,
            backbone=backbone,
            head=head,
            module=module,
            loss=loss,
            replace=replace,
            insert=insert,
            set=set,
            device=device,
            ray=ray,
            train={**(train or {}), **keywords},
            progress=self.progress,
        )

    @refusing_os_errors()
    def draw(
        self, model: StrPath, *, output: StrPath | None = None, base: StrPath | None = None, imgsz: int = 640
    ) -> "Diagram":
        """Draw a model yaml or a checkpoint. A notebook shows the result; `output` is an .svg, .png or .pdf file."""
        from yoloinject.figures.diagram.draw import draw

        return draw(
            self._checkout(),
            self.python,
            os.fspath(model),
            output=Path(output) if output else None,
            base=os.fspath(base) if base else None,
            imgsz=imgsz,
        )

    @refusing_os_errors()
    def heatmap(
        self,
        *checkpoints: StrPath,
        source: StrPath | Sequence[StrPath],
        output: StrPath | None = "heatmap.png",
        layer: str | int | Sequence[str | int] = (),
        method: "Method" = "layercam",
        classes: str | int | Sequence[str | int] = (),
        conf: float = 0.25,
        imgsz: int | None = None,
        titles: str | Sequence[str] = (),
        device: str | int | None = None,
    ) -> "Heatmap":
        """Show where trained models look in some images. `source` is images, folders or patterns.

        With `output=None`, no file is written. A notebook shows the first page.
        """
        from yoloinject.extras import require_extra

        require_extra("figures")
        from yoloinject.figures.heatmap.make import make_heatmap

        return make_heatmap(
            self._checkout(),
            self.python,
            [Path(word) for word in _words(checkpoints)],
            source=_one_or_many(source),
            output=Path(output) if output else None,
            layers=_one_or_many(layer),
            method=method,
            classes=_one_or_many(classes),
            conf=conf,
            imgsz=imgsz,
            titles=_one_or_many(titles),
            device=None if device is None else str(device),
            progress=self.progress,
        )

    @refusing_os_errors()
    def run(self, *command: StrPath) -> "subprocess.CompletedProcess[str]":
        """Run a command with the checkout first on its import path, and return its exit code and output."""
        from yoloinject.api.running import command_for

        program = command_for(_words(command), self.package, self.python)
        variables = program.variables | {"PYTHONIOENCODING": "utf-8"}
        return subprocess.run(program.arguments, env=variables, capture_output=True, encoding="utf-8", errors="replace")

    @classmethod
    @refusing_os_errors()
    def demo(cls, folder: StrPath | None = None, *, python: StrPath | None = None) -> Table:
        """Make a checkout and a variant in a new folder, and return the stock and the new model side by side."""
        from yoloinject.api.demo import MODULE, PLACES, new_demo, side_by_side

        demo = new_demo(Path(folder) if folder else None, _python(python))
        project = cls.init(demo.folder / "ultralytics", python=python)
        project.add(MODULE)
        project.yaml(base=demo.base, replace=PLACES, output=demo.variant)
        return side_by_side(demo, project.python)

    @staticmethod
    def show(key: str) -> "Description":
        """Describe a module of the catalogue, or one of your own in the checkout that is in or above this folder."""
        from yoloinject.api.describing import describe

        return describe(key)

    @staticmethod
    @refusing_os_errors()
    def new(folder: StrPath, *, slot: str = "layer") -> "Scaffold":
        """Write a folder with a small working part of this kind, for you to edit."""
        from yoloinject.user_modules.scaffold import scaffold

        return scaffold(Path(folder), slot)

    @staticmethod
    def list(word: str = "") -> "Listing":
        """List the modules in the catalogue, or those that mention a word."""
        from yoloinject.api.listing import list_modules

        return list_modules(word)

    def _checkout(self) -> "Checkout":
        from yoloinject.checkout.checkout import Checkout

        return Checkout(self.package)

    def _editing(self, dry_run: bool, verify: bool) -> "Run":
        from yoloinject.api.injecting import Run

        if self.is_fallback:
            raise _no_checkout()
        return Run(self.package, self.python, dry_run, verify, self.progress)


def _python(named: StrPath | None) -> Path:
    # Not the active environment's, as for a command: in a notebook that may be the server's, and not the kernel's.
    return find_python(os.fspath(named)) if named else Path(sys.executable)


def _words(paths: Sequence[StrPath]) -> list[str]:
    if wrong := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        cure = "Give each one as its own argument. For a list, put a star before it: *my_list."
        raise Refusal(f"{wrong[0]!r} is not a name or a path", cure)
    return [os.fspath(path) for path in paths]


def _one_or_many(value: object) -> list[str]:
    if value is None:
        return []
    return [str(each) for each in value] if isinstance(value, Iterable) and not isinstance(value, str) else [str(value)]


def _no_checkout() -> Refusal:
    return Refusal("there is no ultralytics checkout in or above this folder", f"Name one with --target. {CURE}")
