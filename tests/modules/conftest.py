import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest

from yoloinject.catalogue.entries import all_entries


@pytest.fixture(autouse=True)
def seed():
    import torch  # not at the top: this file is read before the tests' environment is set

    torch.manual_seed(0)


@pytest.fixture(scope="module")
def injected(stocked):
    """The injected files by key, loaded beside the installed ultralytics, which is the same release."""
    files = {}
    with pytest.MonkeyPatch.context() as patch:
        for key in (entry.key for entry in all_entries() if entry.manifest.has_code):
            name = f"ultralytics.nn.modules.injected_{key}"
            spec = spec_from_file_location(name, stocked / "nn" / "modules" / f"injected_{key}.py")
            files[key] = module_from_spec(spec)
            patch.setitem(sys.modules, name, files[key])
            spec.loader.exec_module(files[key])
        yield files
