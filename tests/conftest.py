import gc
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import fork_server
from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset
from yoloinject.catalogue.entries import keys
from yoloinject.probes.offline import block_network

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These have only short files. They go last, so that neither worker waits long for the other.
QUICK_FOLDERS = {"catalogue", "checkout", "model", "plan", "probes", "slots"}


def pytest_addoption(parser):
    parser.addoption("--wide", action="store_true", help="also run the cases that only widen the coverage")


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session):
    """Cut off the processes that run tests, and all that they start, before anything imports ultralytics."""
    block_network()
    os.environ.update(
        PYTHONPATH=str(Path(__file__).parent / "support" / "startup"),
        YOLO_CONFIG_DIR=tempfile.mkdtemp(prefix="yoloinject-tests-"),
        VIRTUAL_ENV=sys.prefix,
        OMP_NUM_THREADS="1",
        # Or glibc hands each large tensor's memory back at once, and faults it in again for the next.
        MALLOC_MMAP_THRESHOLD_=str(2**30),
        MALLOC_TRIM_THRESHOLD_=str(2**30),
        MALLOC_TOP_PAD_=str(2**26),
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred processes would compile the tool
    cleanup = ExitStack()
    session.config.add_cleanup(cleanup.close)
    cleanup.enter_context(fork_server.serving())


def pytest_collection_modifyitems(config, items):
    if not config.getoption("wide"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("wide")])
        items[:] = [item for item in items if not item.get_closest_marker("wide")]
    items.sort(key=lambda item: item.path.parent.name in QUICK_FOLDERS)


def pytest_collection_finish():
    """Keep the garbage collector from walking all of torch whenever a test builds a syntax tree."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A fresh copy of the installed ultralytics, in the current folder."""
    monkeypatch.chdir(tmp_path)
    return copy_checkout(tmp_path)


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    """A shared copy with the whole catalogue injected. Do not change it."""
    package = copy_checkout(tmp_path_factory.mktemp("stocked"))
    yoloinject("add", *keys(), "loss", "--target", package, "--no-verify")
    return package


@pytest.fixture
def no_forks(monkeypatch):
    """Let each Python that the test starts import torch itself, as a user's does."""
    monkeypatch.delenv(fork_server.VARIABLE, raising=False)


@pytest.fixture
def dataset(tmp_path):
    return draw_dataset(tmp_path / "drawings")
