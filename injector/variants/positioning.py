"""Choose a module's default position, and give advice where a position does not work. Both are tried first."""

from collections.abc import Mapping, Sequence

from yoloinject.errors import Refusal
from yoloinject.model.backbones import backbone_name
from yoloinject.model.draft import Draft
from yoloinject.model.graph import Graph
from yoloinject.slots._rows import Call
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.placement import Failure, Placement, arrange
from yoloinject.variants.policy import Place, parse_option, select
from yoloinject.variants.trial_build import ANYWAY, CORRECT_IT, TrialRuns, drafted, own_classes

SEE_LAYERS = "See `yoloinject layers`."


def place_modules(graph: Graph, fitters: Sequence[Fitter], places: Sequence[Place], trials: TrialRuns) -> Placement:
    """Every position must get a module, and every module a position. With none given, each gets its default."""
    return _Positions(graph, fitters, trials).placement(places)


class _Positions:
    def __init__(self, graph: Graph, fitters: Sequence[Fitter], trials: TrialRuns) -> None:
        self.graph, self.fitters, self.trials = graph, fitters, trials
        self.notes: list[str] = []

    def placement(self, places: Sequence[Place]) -> Placement:
        defaults = {} if places else {fitter: self._default(fitter) for fitter in self.fitters}
        placement = arrange(self.graph, self.fitters, places, defaults)
        if isinstance(placement, Failure):
            raise Refusal(f"{placement.place}: {placement.misfit}", self._advice(placement.fitter, placement.place))
        placement.notes += [*self.notes, *_replacement_notes(placement.replaced)]
        if (model := self._to_try(self.fitters, placement)) and "error" in self.trials.outcome(model):
            placement.warnings.append(self._refuse_or_warn(placement, model))
        return placement

    def _refuse_or_warn(self, placement: Placement, model: Graph) -> str:
        """A stock block is not to blame if ultralytics cannot run the base either."""
        base, names = self.graph.model.name, " and ".join(dict.fromkeys(call.module for call in placement.calls))
        if error := self.trials.outcome(self.graph).get("error"):
            if own_classes(model):
                raise Refusal(f"{base} does not run, even without {names}: {error}", f"Correct that first. {ANYWAY}")
            return f"{names} could not be tried, because {base} could not be built: {error}"
        place = placement.places[0]
        otherwise = "Choose other rows, or other values with --set. `yoloinject layers` shows each row's channels."
        if own_classes(model):
            otherwise = CORRECT_IT
        raise Refusal(
            f"{base} does not run with {names} there: {self.trials.failure(model)}",
            self._working_position(self.fitters[0], place) or otherwise,
        )

    # Trying

    def _arranged(self, fitters: Sequence[Fitter], policy: str) -> Placement | None:
        """Return what a position such as "--replace P5" gives, if it suits these modules and all their settings."""
        fresh = [fitter.unused() for fitter in fitters]
        try:
            placement = arrange(self.graph, fresh, parse_option(policy), {})
        except Refusal:
            return None
        given = {name for fitter in fresh for name in fitter.settings}
        all_used = given <= {name for fitter in fresh for name in fitter.used}
        return placement if isinstance(placement, Placement) and all_used else None

    def _to_try(self, fitters: Sequence[Fitter], placement: Placement) -> Graph | None:
        """Return the model with this placement, if only a trial run can show that it works."""
        has_stock_block = any(fitter.needs_trial(call) for fitter in fitters for call in placement.calls)
        if not has_stock_block and not any(fitter.is_users for fitter in fitters):
            return None
        model = self._model(placement)
        return model if self.trials.is_due(model, has_stock_block=has_stock_block) else None

    def _model(self, placement: Placement) -> Graph:
        draft = Draft(self.graph.model.document)
        placement.apply(draft)
        return drafted(self.graph, draft)

    def _first_that_works(self, fitters: Sequence[Fitter], policies: Sequence[str]) -> str | None:
        to_try: dict[Graph, str] = {}
        certain = None
        for policy in dict.fromkeys(policies):
            if not (placement := self._arranged(fitters, policy)):
                continue
            if not (model := self._to_try(fitters, placement)):
                certain = policy
                break
            to_try[model] = policy
        running = self.trials.first_that_runs(list(to_try))
        return to_try[running] if running else certain

    # The default

    def _default(self, fitter: Fitter) -> list[Place]:
        if not fitter.manifest.recommend and not fitter.only_host:
            if fitter.manifest.neck:
                raise Refusal(f"{fitter.key} is a whole neck", f"Choose it with --neck {fitter.key}.")
            raise Refusal(f"{fitter.name} has no default position", "Choose one with --replace or --insert.")
        policies = self._usual_policies(fitter)
        first = next((policy for policy in policies if self._arranged([fitter], policy)), policies[0])
        # A stock block that does not run is refused with advice. A user's class has no position that is known to suit.
        working = self._first_that_works([fitter], policies) if fitter.is_users else None
        if working and working != first:
            self.notes.append(f"{fitter.name} does not run with {first}, so it goes in with {working}.")
        return parse_option(working or first)

    def _usual_policies(self, fitter: Fitter) -> list[str]:
        policies = list(fitter.manifest.recommend)
        if fitter.only_host or fitter.settings.keys() & {"where", "then"}:  # these need a block
            policies = [*(each for each in policies if each.startswith("--replace")), "--replace P5"]
        if fitter.only_host:
            policies.append(f"--replace {fitter.only_host}")
        if fitter.is_users and fitter.parents:  # a version of a stock block goes where that block is, if it can
            policies.sort(key=lambda policy: not self._names_only(policy, fitter.parents))
        if fitter.is_users and not fitter.only_host:  # for a class that needs a larger map
            policies += [each.replace("P5", level) for level in ("P4", "P3") for each in policies if "P5" in each]
        return policies

    def _names_only(self, policy: str, modules: Sequence[str]) -> bool:
        try:
            return all(row.module in modules for place in parse_option(policy) for row in select(self.graph, place))
        except Refusal:
            return False

    # Advice

    def _advice(self, fitter: Fitter, place: Place) -> str:
        if fitter.only_host and (other := self._other_block(fitter, place)):
            return other
        if working := self._working_position(fitter, place):
            return working
        if fitter.manifest.neck:
            return f"It is a part of a whole neck, which gives it the inputs that it needs. Use --neck {fitter.key}."
        if len(self.fitters) > 1:
            return (
                f"Give {fitter.name} positions of its own: make the model without it, then use that model as the "
                f"--base of a second command. {SEE_LAYERS}"
            )
        return SEE_LAYERS

    def _other_block(self, fitter: Fitter, place: Place) -> str | None:
        """The user asked for C2f_EMA, and the model has C3k2."""
        main = fitter.main_class if fitter.is_users else None
        general = Fitter(self.graph, fitter.key, fitter.settings, main)
        placement = self._arranged([general], str(place))
        if not placement or not placement.replaced or not self._first_that_works([general], [str(place)]):
            return None
        index, call = min(placement.replaced.items())
        return (
            f"This model has {self.graph.rows[index].module} there. Use --module {call.module}, "
            f"or --module {general.name}, which picks what fits."
        )

    def _working_position(self, fitter: Fitter, place: Place) -> str | None:
        """A position is offered only if it works for all the modules of the command."""
        policies = [f"--insert after:{place.where}", f"--replace down:{place.where}", *self._usual_policies(fitter)]
        if backbone_name(self.graph.checkout, self.graph.model):
            policies.append("--replace neck")
        if place.action == "replace" and fitter.is_whole_block:  # one more block is not what the user wants
            policies = [policy for policy in policies if policy.startswith("--replace")]
        if not (policy := self._first_that_works(self.fitters, policies)):
            return None
        is_untried = not self.trials.verify and any(each.is_users for each in self.fitters)
        return f"This fits, but has not been built: {policy}" if is_untried else f"This works: {policy}"


def _replacement_notes(replaced: Mapping[int, Call]) -> list[str]:
    """Say each thing once, with all the rows for which it holds."""
    rows: dict[str, list[str]] = {}
    for index, call in sorted(replaced.items()):
        for note in call.notes:
            rows.setdefault(note, []).append(str(index))
    return [f"{'Rows' if len(numbers) > 1 else 'Row'} {', '.join(numbers)}: {note}" for note, numbers in rows.items()]
