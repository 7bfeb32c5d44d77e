"""`apply`: inject what a recipe needs and write its model, all or nothing."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from yoloinject.api.injecting import Injection, Run, opened, unwritten, write_plan
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import VerificationFailed
from yoloinject.handover.supplying import plan_supply
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.plan.adding import plan_add
from yoloinject.plan.apply import ensure_writable
from yoloinject.plan.changes import Plan, chained
from yoloinject.plan.verify import Proof
from yoloinject.plan.wiring import in_import_order
from yoloinject.plan.working_part import prove_working_part
from yoloinject.probe_runner import ProbeFailure
from yoloinject.progress import Step
from yoloinject.recipes.conflicts import ensure_steps_add_up
from yoloinject.recipes.needs import find_needs
from yoloinject.recipes.reading import is_variant, load_recipe
from yoloinject.tables import ShownAsTable, Table
from yoloinject.user_modules.words import OwnOptions
from yoloinject.variants.make import Variant, make_from_recipe
from yoloinject.variants.recipe import Recipe, blaming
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
    if is_variant(path) and not output:
        output = Path(path.name)
    name = output.name if output else None
    title = path.stem if path.stem.isascii() else ""
    with opened(run) as checkout:
        plan, recipe = _planned(run, checkout, path)
        planned = checkout.with_changes(plan.changes)
        with blaming(shown(path)):
            if not is_variant(path):
                ensure_steps_add_up(recipe, Graph(planned, load_model(planned, recipe.base), run.python))
            variant = make_from_recipe(planned, recipe, run.python, name, title, verify=run.runs_code)
        written = described(planned, run.python, variant, recipe.base, output)
        if run.dry_run:
            return Applied(unwritten(run, plan), written, None)

        verb, saved = saving(written, force=force)
        ensure_writable([*plan.changes, *saved])
        plan, proof, parameters = _proved(run, checkout, plan, variant) if run.verify else (plan, None, None)
        return Applied(write_plan(run, plan, proof, saved), replace(written, verb=verb), parameters)


def _planned(run: Run, checkout: Checkout, path: Path) -> tuple[Plan, Recipe]:
    """Return the plan that injects what a recipe needs, and the recipe with a key in place of each path."""
    recipe, supplied = load_recipe(checkout, path), []
    if is_variant(path):  # its recipe has only keys, and its header says whose they are
        supplied = plan_supply(checkout, run.python, [str(path)], [], OwnOptions(), run=False).changes
    planned = checkout.with_changes(supplied)
    with blaming(shown(path)):
        needs = find_needs(planned, recipe, run.python, run=run.runs_code)
        for inferred in needs.inferred:
            run.progress(Step("read", inferred))
        plan = plan_add(planned, needs.entries)
    if is_variant(path):
        return replace(plan, changes=in_import_order(planned, chained(supplied, plan.changes))), needs.recipe
    return replace(plan, entries=needs.entries, replan=partial(plan_add, checkout)), needs.recipe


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
