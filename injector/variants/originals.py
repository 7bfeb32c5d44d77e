"""Find the user's files that have been edited since they were added. Models are built from the injected copies."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.injected import render_entry
from yoloinject.plan.replaced_code import code_of
from yoloinject.user_modules.words import entry_for, options_of


def changed_originals(checkout: Checkout, python: Path, keys: Iterable[str]) -> Iterator[str]:
    """Yield a warning for each. The first release did not note where a file was."""
    for record in filter(None, map(checkout.records.get, keys)):
        path = (checkout.package / record.original).resolve()
        if record.original and not record.edited and _has_changed(checkout, python, record, path):
            yield (
                f"{shown(path)} gives other code than when you added it. Models use the old copy, "
                f"{record.path.name}, until you add it again."
            )


def _has_changed(checkout: Checkout, python: Path, record: Record, path: Path) -> bool:
    """Read it as `add --dry-run` does, which runs none of its code."""
    assert record.manifest
    try:
        entry, _ = entry_for(str(path), checkout, python, options_of(record), run=False)
        now = render_entry(entry, checkout, record.prefix)
    except (Refusal, OSError):  # it is gone, or cannot be added as it is
        return False
    has_same_rows = (entry.manifest.neck, entry.manifest.head) == (record.manifest.neck, record.manifest.head)
    return not has_same_rows or code_of(now) != code_of(record)
