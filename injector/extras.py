"""The packages that only some commands need."""

import sys
from importlib.util import find_spec

from yoloinject.console import command_line
from yoloinject.errors import Refusal

EXTRAS = {"figures": ("matplotlib",), "run": ("matplotlib", "scipy", "tqdm"), "ray": ("ray",)}


def require_extra(extra: str) -> None:
    if missing := [name for name in EXTRAS[extra] if not find_spec(name)]:
        raise Refusal(
            f"this needs {', '.join(missing)}",
            f'In the yoloinject source folder, run `pip install ".[{extra}]"`; '
            f"or run `{command_line(sys.executable, '-m', 'pip', 'install', *missing)}`.",
        )
