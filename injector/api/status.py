"""`status`: the checkout, the copy that the user's Python imports, and the state of each module."""

from dataclasses import dataclass
from pathlib import Path

from yoloinject.catalogue.manifest import HOSTS
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import import_name
from yoloinject.interpreter import imported_copy
from yoloinject.plan.states import ModuleState, module_state
from yoloinject.tables import ShownAsTable, Table
from yoloinject.variants.originals import changed_originals


@dataclass(frozen=True)
class Status(ShownAsTable):
    target: Path
    version: str
    shape: str
    python: Path
    imports: Path | None  # the ultralytics that `python` imports from any folder
    modules: list[ModuleState]
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return not any(module.needs_action for module in self.modules)

    def table(self) -> Table:
        rows: list[tuple[str, ...]] = [(module.key, module.state, module.detail) for module in self.modules]
        rows += [("", "warning", warning) for warning in self.warnings]
        return Table(("module", "state", "detail"), rows or [("", "", "No module is injected.")])


def status(checkout: Checkout, python: Path) -> Status:
    imported = imported_copy(python, import_name(checkout.package))
    modules = [module_state(checkout, key) for key in checkout.injected_keys]
    warnings = list(changed_originals(checkout, python, checkout.injected_keys))
    return Status(checkout.package, checkout.version, _shape(checkout), python, imported, modules, warnings)


def _shape(checkout: Checkout) -> str:
    facts = ["one nn/modules.py" if checkout.single_file else "nn/modules/ package"]
    if len(checkout.parser.loops) > 1:
        facts.append(f"{len(checkout.parser.loops)} parser loops")
    hosts = ", ".join(host for host in HOSTS if checkout.parser.scales_width(host))
    return "; ".join([*facts, f"blocks {hosts or 'none'}"])
