"""`apply`: inject what a recipe needs and write its model, all or nothing."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from yoloinject.api.importing import restart_warnings
from yoloinject.api.injecting import Injection, Run
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import VerificationFailed
from yoloinject.handover.supplying import plan_supply
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.plan.adding import plan_add
from yoloinject.plan.apply import apply, ensure_writable, locked
from yoloinject.plan.changes import Plan, chained
from yoloinject.plan.verify import Proof
from yoloinject.plan.wiring import in_import_order
from yoloinject.plan.working_part import prove_working_part
from yoloinject.probe_runner import ProbeFailure
from yoloinject.progress import Step
from yoloinject.recipes.conflicts import ensure_steps_add_up
from yoloinject.recipes.needs import find_needs
from yoloinject.recipes.reading import load_recipe
from yoloinject.tables import ShownAsTable, Table
from yoloinject.user_modules.words import OwnOptions, is_stored_model
from yoloinject.variants.make import Variant, make_from_recipe
from yoloinject.variants.recipe import blaming
from yoloinject.variants.write import WrittenVariant, described, saving


@dataclass(frozen=True)
class Applied(ShownAsTable):
    injection: Injection
    variant: WrittenVariant
    parameters: int | None  # of the model, if it was built

    @property
    def path(self) -> Path:
        """Return the name to give to YOLO()."""
        return self.variant.path

    @property
    def diff(self) -> str:
        return self.injection.diff + self.variant.diff

    def table(self) -> Table:
        rows = [*self.injection.table().rows, (self.variant.verb or "would write", shown(self.variant.file))]
        return Table(("", self.path.stem), rows)


def apply_recipe(run: Run, path: Path, output: Path | None, *, force: bool) -> Applied:
    recipe = load_recipe(path)
    in_header = is_stored_model(path.name)
    if in_header and not output:
        output = Path(path.name)
    name = output.name if output else None
    with contextlib.nullcontext() if run.dry_run else locked(run.package):
        checkout = Checkout(run.package)
        # A variant's recipe has only keys. Its header says whose they are.
        supplied = (
            plan_supply(checkout, run.python, [str(path)], [], OwnOptions(), run=False) if in_header else Plan([], [])
        )
        planned = checkout.with_changes(supplied.changes)
        with blaming(shown(path)):
            needs = find_needs(planned, recipe, run.python, run=run.runs_code)
            for inferred in needs.inferred:
                run.progress(Step("read", inferred))
            plan = plan_add(planned, needs.entries)
            plan = replace(plan, changes=in_import_order(planned, chained(supplied.changes, plan.changes)))
            if not in_header:
                plan = replace(plan, entries=needs.entries, replan=partial(plan_add, checkout))
            planned = checkout.with_changes(plan.changes)
            if not in_header:
                ensure_steps_add_up(needs.recipe, Graph(planned, load_model(planned, recipe.base), run.python))
            variant = make_from_recipe(
                planned,
                needs.recipe,
                run.python,
                name,
                path.stem if path.stem.isascii() else "",
                verify=run.verify and not run.dry_run,
            )
        written = described(planned, run.python, variant, needs.recipe.base, output)
        injection = Injection(run.package, plan.keys, plan.changes, False, None, plan.notes, plan.warnings)
        if run.dry_run:
            return Applied(injection, written, None)

        verb, saved = saving(written, force=force)
        ensure_writable([*plan.changes, *saved])
        plan, proof, parameters = _proved(run, checkout, plan, variant) if run.verify else (plan, None, None)
        warnings = [] if proof and not proof.gap else plan.warnings
        if plan.changes:
            warnings = [*warnings, *restart_warnings(run.package)]
        apply([*plan.changes, *saved])
    return Applied(
        replace(injection, changes=plan.changes, notes=plan.notes, written=True, proof=proof, warnings=warnings),
        replace(written, verb=verb),
        parameters,
    )


def _proved(run: Run, checkout: Checkout, plan: Plan, variant: Variant) -> tuple[Plan, Proof, int | None]:
    """Prove the modules as `add` does. Each may work by itself and fail at its place, so build the model too."""
    run.progress(Step("verify", ", ".join([*plan.keys, variant.name])))
    plan, proof = prove_working_part(plan, checkout, run.python)
    if proof.gap:
        return plan, proof, None
    try:
        rows = Graph(checkout.with_changes(plan.changes), variant.model, run.python).measured
    except ProbeFailure as failure:
        raise VerificationFailed([f"the recipe's model does not build and run: {failure.error}"]) from failure
    return plan, proof, sum(row["parameters"] for row in rows)
