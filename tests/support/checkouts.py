"""Real ultralytics releases to test against. They are AGPL, so they live in a cache outside the repository."""

import os
import shutil
from datetime import date
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from tests.support.packaging import pip

CACHE = Path(os.environ.get("YOLOINJECT_TEST_CACHE") or Path.home() / ".cache" / "yoloinject-tests")


def release(version):
    """Return the pristine package folder of a release, or of today's "newest", downloading it once."""
    folder = CACHE / (f"newest-{date.today()}" if version == "newest" else version)
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{version}.lock"):
        if not folder.exists():
            partial = CACHE / f"{version}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            requirement = "ultralytics" if version == "newest" else f"ultralytics=={version}"
            pip("install", "--no-deps", "--target", partial, requirement)
            if version == "newest":
                for earlier in CACHE.glob("newest-*"):
                    shutil.rmtree(earlier)
            partial.rename(folder)
    return folder / "ultralytics"


def copy_checkout(folder, version=None):
    """Copy a release (default: the installed one) to `folder/ultralytics`, and return that package folder."""
    source = release(version) if version else Path(find_spec("ultralytics").origin).parent
    return Path(shutil.copytree(source, folder / "ultralytics"))


def snapshot(folder):
    """Return the bytes of every file below a folder, byte code aside."""
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
