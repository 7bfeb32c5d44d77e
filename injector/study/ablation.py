"""The rows of a recipe's ablation table, each with some of its steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph, stage_name
from yoloinject.model.lookup import load_model
from yoloinject.recipes.building import build, load_applied
from yoloinject.study.sharing import Entry
from yoloinject.study.sweep import remarks_on
from yoloinject.variants.make import Variant
from yoloinject.variants.policy import Place, parse_policy, select
from yoloinject.variants.recipe import blaming
from yoloinject.variants.row_numbers import identity

CUMULATIVE, SINGLE, LEAVE_ONE_OUT = KINDS = ("cumulative", "single", "leave-one-out")
ALL_STEPS = "all steps"
ONE_OF_A_KIND = ("levels", "neck", "backbone")  # a later step's takes the place of an earlier one's

Choice = tuple[str, ...]  # the names of some steps, in the recipe's order


def choices(names: Choice, kind: str) -> dict[str, Choice]:
    """Return the steps of each row below the baseline, by its label."""
    if kind == CUMULATIVE:
        return {f"+ {name}": names[:count] for count, name in enumerate(names, 1)}
    if kind == SINGLE:
        return {f"only {name}": (name,) for name in names}
    without = {f"without {name}": tuple(other for other in names if other != name) for name in names}
    return {ALL_STEPS: names, **without} if len(names) > 1 else {ALL_STEPS: names}


class Ablation:
    def __init__(self, checkout: Checkout, python: Path, path: Path) -> None:
        self.checkout, self.python = checkout, python
        self.recipe = load_applied(checkout, python, path)
        self.steps = {step.name: step for step in self.recipe.steps}
        self.names = tuple(self.steps)
        self._built: dict[Choice, Variant | Refusal] = {}
        with blaming(shown(path)):  # a recipe that fails as a whole has no table
            self.base = load_model(checkout, self.recipe.base)
            self._variant(self.names)

    def entries(self, kind: str) -> tuple[list[Entry], list[str]]:
        """Return the rows, and what a reader must know about them."""
        entries, notes = [Entry(self.base.name, self.base, ())], []
        said: dict[str, list[str]] = {}  # what `yaml` would say, and of which rows
        for label, choice in choices(self.names, kind).items():
            if fault := self._fault(choice):
                entries.append(Entry(label, None, choice))
                notes.append(f"The row '{label}' is not trained, since it needs {self._lacking(choice)}: {fault}")
                continue
            variant = self._variant(choice)
            entries.append(Entry(label, variant.model, choice, generated=True))
            notes += [f"{label}: {note}" for name in choice for note in self._other_meanings(name, choice)]
            for note in remarks_on(variant):
                said.setdefault(note, []).append(label)
        return entries, notes + [f"{', '.join(labels)}: {note}" for note, labels in said.items()]

    # Steps that cannot stand alone

    def _fault(self, choice: Choice) -> str:
        """Say why these steps give no model, or a model that the recipe does not mean."""
        try:
            for name in choice:
                self._ensure_same_layers(name, choice)
            self._variant(choice)
        except Refusal as refusal:
            return f"{refusal.cause}."
        return ""

    def _lacking(self, choice: Choice) -> str:
        missing = [name for name in self.names if name not in choice]
        enough = [name for name in missing if not self._fault(self._in_order([*choice, name]))]
        return " or ".join(enough) or " and ".join(missing)

    def _ensure_same_layers(self, name: str, choice: Choice) -> None:
        """Without an earlier step, a layer's number may be that of another layer."""
        step = self.steps[name]
        meant, here = self._before(name, self.names), self._before(name, choice)
        for place in parse_policy(step.replace, step.insert):
            if place.is_number and self._layers_at(place, meant) != self._layers_at(place, here):
                raise Refusal(
                    f"the number {place.where} in step {name} would mean another layer", "Name its level, such as P4."
                )

    def _layers_at(self, place: Place, choice: Choice) -> list[object]:
        graph = self._graph(choice)
        origins = [row.origin for row in self._variant(choice).rows] if choice else graph.rows
        return [identity(graph, row, origins[row.index]) for row in select(graph, place)]

    # Steps that stand alone, but do something else

    def _other_meanings(self, name: str, choice: Choice) -> Iterator[str]:
        step = self.steps[name]
        left_out = [self.steps[other] for other in self._before(name, self.names) if other not in choice]
        for kind in ONE_OF_A_KIND:
            for other in left_out:
                if getattr(step, kind) and getattr(other, kind):
                    yield (
                        f"in the recipe, {name} changes the {kind} of {other.name} ({getattr(other, kind)}) to "
                        f"{getattr(step, kind)}. Here there is no {other.name}, so it makes the whole change itself."
                    )
        if step.modules:
            meant, here = self._places(name, self.names), self._places(name, choice)
            if meant and here and meant != here:
                yield f"here {name} changes {_spelt(here)}. With all the steps, it changes {_spelt(meant)}."

    def _places(self, name: str, choice: Choice) -> Counter[str]:
        """Count the layers that a step's modules bring, at each place. Whole parts go in before them."""
        earlier = self._before(name, choice)
        others = [each for each in choice if each in earlier or (each != name and self.steps[each].has_whole_parts)]
        try:
            new = self._layers(self._in_order([*others, name])) - self._layers(tuple(others))
        except Refusal:  # one of those cannot do without this step, so there is nothing to hold it against
            return Counter()
        return Counter(place for place, *_ in new.elements())

    def _layers(self, choice: Choice) -> Counter[tuple[str, str, str]]:
        graph = self._graph(choice)
        layers = []
        for row in graph.rows[:-1]:
            section = "neck" if row.section == "head" else "backbone"
            place = ":".join(filter(None, [section, stage_name(graph.known_strides[row.index])]))
            layers.append((place, row.module, repr(row.arguments)))
        return Counter(layers)

    # The model of any choice of steps

    def _variant(self, choice: Choice) -> Variant:
        if choice not in self._built:
            steps = [self.steps[name] for name in choice]
            try:
                self._built[choice] = build(self.checkout, self.python, self.recipe, steps)
            except Refusal as refusal:
                self._built[choice] = refusal
        found = self._built[choice]
        if isinstance(found, Refusal):
            raise found
        return found

    def _graph(self, choice: Choice) -> Graph:
        model = self._variant(choice).model if choice else self.base
        return Graph(self.checkout, model, self.python)

    def _before(self, name: str, choice: Choice) -> Choice:
        return choice[: choice.index(name)]

    def _in_order(self, names: Sequence[str]) -> Choice:
        return tuple(name for name in self.names if name in names)


def _spelt(places: Counter[str]) -> str:
    count = places.total()
    return f"{count} layer{'' if count == 1 else 's'} ({', '.join(sorted(places))})"
