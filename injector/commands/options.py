"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from yoloinject.checkout.locate import CURE, is_package, named_package, nearby_package
from yoloinject.errors import Refusal
from yoloinject.interpreter import find_python, imported_copy

if TYPE_CHECKING:
    from yoloinject.checkout.checkout import Checkout

target_option = click.option(
    "--target",
    type=click.Path(path_type=Path),
    help="The checkout: a repository root or the package folder.  [default: the one in or above this folder]",
)
python_option = click.option(
    "--python",
    metavar="PATH",
    callback=lambda context, parameter, value: find_python(value),
    help="The interpreter that builds models.  [default: the active environment's]",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
verify_option = click.option("--no-verify", is_flag=True, help="Do not build and run the result.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def package_to_edit(target: Path | None) -> Path:
    package = named_package(target) if target else nearby_package()
    if not package:
        raise Refusal("there is no ultralytics checkout in or above this folder", f"Name one with --target. {CURE}")
    return package


def package_to_read(target: Path | None, python: Path) -> Path:
    """Like `package_to_edit`, but with no checkout nearby, take the copy that the user's Python imports."""
    if not target and not nearby_package() and (imported := imported_copy(python)) and is_package(imported):
        return imported
    return package_to_edit(target)


def open_checkout(target: Path | None, python: Path) -> "Checkout":
    from yoloinject.checkout.checkout import Checkout

    return Checkout(package_to_read(target, python))
