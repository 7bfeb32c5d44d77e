"""`Project`: one checkout, with a method for each command. Each imports what it needs only when it is called."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from yoloinject.checkout.locate import CURE, is_package, named_package, nearby_package
from yoloinject.errors import Refusal
from yoloinject.interpreter import find_python, imported_copy
from yoloinject.progress import Progress, ignore

if TYPE_CHECKING:
    from yoloinject.api.injecting import Injection, Run
    from yoloinject.api.status import Status
    from yoloinject.checkout.checkout import Checkout

StrPath = str | os.PathLike[str]


class Project:
    """An ultralytics checkout. Its methods return values and never print; bad input raises `Refusal`.

    `target` and `python` are as the options --target and --python. `progress` is called with each `Step` of long work.
    Every call reads the files afresh, so you may edit them between calls.
    """

    def __init__(
        self, target: StrPath | None = None, *, python: StrPath | None = None, progress: Progress = ignore
    ) -> None:
        self.python = find_python(os.fspath(python) if python else None)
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

    def add(
        self,
        *modules: StrPath,
        dry_run: bool = False,
        verify: bool = True,
        prefix: str | None = None,
        class_name: str | None = None,
        slot: str | None = None,
        key: str | None = None,
    ) -> "Injection":
        """Inject modules: keys from the catalogue, or your own files or folders."""
        from yoloinject.api.injecting import OwnOptions, add

        own = OwnOptions(class_name, slot and slot.lower(), key and key.lower())
        return add(self._editing(dry_run, verify), _words(modules), prefix, own)

    def remove(self, *modules: StrPath, all: bool = False, force: bool = False, dry_run: bool = False) -> "Injection":
        """Take modules out again, and restore the files to the byte."""
        from yoloinject.api.injecting import remove

        return remove(self._editing(dry_run, verify=False), _words(modules), everything=all, force=force)

    def sync(self, *, dry_run: bool = False, verify: bool = True) -> "Injection":
        """Wire and update the injected modules, as after an upgrade."""
        from yoloinject.api.injecting import sync

        return sync(self._editing(dry_run, verify))

    def status(self) -> "Status":
        """Say what is injected, and whether it is still wired."""
        from yoloinject.api.status import status

        return status(self._checkout(), self.python)

    def _checkout(self) -> "Checkout":
        from yoloinject.checkout.checkout import Checkout

        return Checkout(self.package)

    def _editing(self, dry_run: bool, verify: bool) -> "Run":
        from yoloinject.api.injecting import Run

        if self.is_fallback:
            raise _no_checkout()
        return Run(self.package, self.python, dry_run, verify, self.progress)


def _words(paths: Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _no_checkout() -> Refusal:
    return Refusal("there is no ultralytics checkout in or above this folder", f"Name one with --target. {CURE}")
