"""Never shadow a name that the checkout binds, and never take a file name that it uses."""

import ast
from collections.abc import Sequence

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import Binding
from yoloinject.checkout.records import Record
from yoloinject.console import shown
from yoloinject.errors import Refusal


def check_collisions(checkout: Checkout, records: Sequence[Record]) -> None:
    owners = {name: trace.key for trace in checkout.traces.values() for name in trace.names}
    present = (path for path in checkout.folder.iterdir() if path.is_dir() or checkout.files.exists(path))
    siblings = {path.name.lower().removesuffix(".py"): path for path in present}
    for record in records:
        if record.key not in checkout.records and (taken := siblings.get(record.path.stem)):
            if taken == record.path:
                raise Refusal(
                    f"{shown(taken)} has no `# yoloinject.` lines at its top, so yoloinject does not overwrite it",
                    "If you have deleted those lines, put them back. Or rename the file.",
                )
            raise Refusal(
                f"{shown(taken)} would hide {record.path.name}, and yoloinject did not write it", "Rename it."
            )
        for row in record.classes:
            owner = owners.setdefault(row.name, record.key)
            place = f"by the module {owner}" if owner != record.key else _bound_at(checkout, record, row)
            if place:
                again = f"run `yoloinject remove {record.key}`, then " if record.key in checkout.records else ""
                raise Refusal(
                    f"{record.key} would hide {row.name}, which is already defined {place}",
                    f"To keep both, {again}"
                    f"add it with `--prefix {record.prefix}My`, which names the new class {record.prefix}My"
                    f"{row.name.removeprefix(record.prefix)}.",
                )


def unread_stars(checkout: Checkout) -> list[str]:
    """Name the star imports whose names only running the checkout can tell. The proof does that."""
    return [
        f"{star.place}: `{ast.unparse(star.node)}` cannot be read, so only verification can check its names."
        for star in checkout.names.unresolved_stars
    ]


def _bound_at(checkout: Checkout, record: Record, row: RowClass) -> str | None:
    """Say where the checkout binds or uses the name for something other than this entry's class."""
    left_behind = record.key in checkout.injected_keys
    # A stock class belongs in nn.modules, so only what yamls mean by its name counts.
    for source in [checkout.tasks] if row.stock else reversed(checkout.wired_files):
        for binding in checkout.names.bound(source, row.name):
            origin = checkout.names.origin(binding)
            if not origin:  # an import of nothing: what is left of a lost file, which this one replaces
                left_behind = True
            elif not _is_ours(checkout, record, row, origin):
                defined = f" (defined at {origin.place})" if origin != binding else ""
                return f"at {binding.place}{defined}"
    tests = [test for loop in checkout.parser.loops for test in loop.naming(row.name)]
    if tests and not left_behind:
        return f"at {checkout.tasks.at(tests[0].node.lineno)}"
    return None


def _is_ours(checkout: Checkout, record: Record, row: RowClass, origin: Binding) -> bool:
    if row.stock:
        return origin == checkout.names.definition(checkout.exports, row.name)
    return origin.source.path == record.path or getattr(origin.node, "module", "") == record.path.stem
