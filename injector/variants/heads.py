"""`--head`: new rows in front of a model's head, or another class in its place."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from yoloinject.catalogue.entries import load_folder
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import injected_meaning
from yoloinject.checkout.namesakes import rebound
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import Anatomy, anatomy_of, levels_text
from yoloinject.model.document import Row
from yoloinject.model.draft import Node
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS, stock_head
from yoloinject.model.losses import unsuitable_head
from yoloinject.modules.loss.options import KEY
from yoloinject.probe_runner import ProbeFailure
from yoloinject.slots import slot_named, twin_of
from yoloinject.user_modules.words import is_path
from yoloinject.variants.fusions import USUAL_CHANNELS
from yoloinject.variants.own_heads import option_values, own_heads, own_options, try_own_head
from yoloinject.variants.part_words import find_part
from yoloinject.variants.revision import Revision
from yoloinject.variants.row_templates import RowTemplate

TEMPLATE = "head.yaml.jinja"
ROWS_FIT = "A head that only adds layers, such as dyhead or seam, works there."


class NewHead:
    def __init__(self, checkout: Checkout, word: str) -> None:
        self.checkout = checkout
        self.template = _find_head(checkout, word)
        self.key, self.manifest = self.template.key, self.template.manifest
        record, meaning = checkout.records.get(self.key), injected_meaning(checkout, word)
        chosen = meaning.class_name if meaning else None
        self._own = own_heads(record, chosen) if record and not self.manifest.head else []
        # A file may hold several heads for one task. The class that was chosen then names the model.
        self.name = chosen if self._own and chosen else self.key

    @property
    def option_names(self) -> Collection[str]:
        if not self._own:
            return self.template.options
        record = self.checkout.records[self.key]
        return {each.name for head in self._own for each in own_options(self.checkout, record, head.name)}

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        graph = revision.graph
        anatomy = anatomy_of(graph)
        present = _our_heads(graph, [*anatomy.neck, anatomy.head])
        if row := present.get(self.key):
            raise Refusal(f"the base has {self.key} already, in row {row.index}", "Start from the model without it.")
        if self.manifest.head:
            self._add_rows(revision, anatomy, settings)
        elif self._own:
            self._put_own(revision, anatomy, settings)
        else:
            self._derive(revision, anatomy.head)
        revision.notes += [f"The base has the head {key} too. It stays, so the model has both." for key in present]

    def _derive(self, revision: Revision, head: Row) -> None:
        """Put the subclass of the model's own head in its place."""
        checkout = self.checkout
        subclass = self._for_the_head(revision.graph, head, self.manifest.classes)
        new = self.template.class_name(subclass.name)
        if new not in checkout.injected_classes:
            raise Refusal(f"{self.name} has no {new} in {shown(checkout.package)} yet", "Run `yoloinject sync` first.")
        revision.draft.replace(revision.draft.node(head), new, list(head.arguments))

    def _put_own(self, revision: Revision, anatomy: Anatomy, settings: Mapping[str, str]) -> None:
        graph, draft, head = revision.graph, revision.draft, anatomy.head
        own = self._for_the_head(graph, head, self._own)
        options = option_values(self.checkout, self.checkout.records[self.key], own.name, settings)
        draft.replace(draft.node(head), own.name, [*head.arguments, *([options] if options else [])])
        if own.reads and own.reads.channels:
            _equalise_inputs(revision, anatomy, own.name)
        try_own_head(revision, own)

    def _for_the_head(self, graph: Graph, head: Row, classes: Sequence[RowClass]) -> RowClass:
        """Return the one class that can take this head's place."""
        self._ensure_replaceable(head)
        name = graph.model.name
        fitting = [row for row in classes if twin_of(row) == head.module]
        if not fitting:
            parents = ", ".join(dict.fromkeys(map(twin_of, classes)))
            cure = "Start from a model that ends in that head." if self._own else ROWS_FIT
            raise Refusal(f"{name} ends in {head.module}, and {self.name} replaces only {parents}", cure)
        if len(fitting) > 1:
            raise Refusal(
                f"{self.name} has several heads for {name}: {', '.join(row.name for row in fitting)}",
                f"Choose one, as in --head {fitting[0].name}.",
            )
        if refusal := slot_named(fitting[0].slot).unsupported(self.checkout, fitting[0]):
            raise refusal
        if other := rebound(self.checkout, head.module):
            raise Refusal(
                f"{name} uses the {head.module} at {other.place}, and {self.name} derives from another {head.module}",
                ROWS_FIT,
            )
        return fitting[0]

    def _add_rows(self, revision: Revision, anatomy: Anatomy, settings: Mapping[str, str]) -> None:
        graph, draft, head = revision.graph, revision.draft, revision.draft.node(anatomy.head)
        inputs = {level: draft.node(row) for level, row in anatomy.head_inputs.items()}
        channels = {level: graph.outputs[row.index][0].width for level, row in anatomy.head_inputs.items()}
        has_classes = head.arguments and graph.takes_classes_first(anatomy.head)
        new = self.template.rows(
            {f"N{level}": node for level, node in inputs.items()},
            anatomy.levels,
            settings,
            channels=channels,
            W=_common_channels(revision.base, channels),
            nc=head.arguments[0] if has_classes else "nc",
        )
        for node in new.nodes:
            draft.insert(node, "before", head)
        if new.head:
            self._replace(revision, anatomy.head, new.head)
        else:
            draft.reread(head, {inputs[level]: node for level, node in new.outputs.items()})
        if not self.template.is_bundled:
            revision.commit()
            self.template.ensure_no_option_is_ignored(revision.graph, new)
        if anatomy.head.module not in HEADS and anatomy.head.module not in self.checkout.injected_classes:
            self._ensure_builds(revision)

    def _ensure_builds(self, revision: Revision) -> None:
        """A fork's own head may need the channels that it had."""
        revision.commit()
        try:
            revision.graph.measured  # noqa: B018
        except ProbeFailure as failure:
            raise Refusal(
                f"{revision.graph.rows[-1].module} does not build after {self.name}: {failure.error}",
                "Start from a model with a stock head.",
            ) from failure

    def _replace(self, revision: Revision, old: Row, new: Node) -> None:
        """Put a template's own head in place of the model's. It must serve the same task, with the same losses."""
        graph, draft, name = revision.graph, revision.draft, revision.graph.model.name
        self._ensure_replaceable(old)
        was, kind = graph.head(old), stock_head(self.checkout.lineage(new.module))
        if old.module == new.module:
            raise Refusal(f"the base ends in {old.module} already", "Leave out --head.")
        if not was or not kind or was.task != kind.task or was.family:
            wanted = f"a plain {kind.task} head" if kind else "its own kind of head"
            raise Refusal(f"{name} ends in {old.module}, and {new.module} can replace only {wanted}", ROWS_FIT)
        if kind.family and not graph.loader.goes_by(kind.family):
            raise Refusal(f"ultralytics {self.checkout.version} cannot train a model with {new.module}", "Upgrade it.")

        draft.replace(draft.node(old), new.module, new.arguments)
        draft.reconnect(draft.node(old), new.reads)
        revision.commit()
        losses = graph.model.config.get(KEY)
        if losses and (refusal := unsuitable_head(revision.graph, losses)):
            raise Refusal(f"the base has another loss, and {refusal.cause}", "Start from the model without that loss.")
        if kind.family:
            revision.notes.append(
                f"Keep {kind.family} in the file's name: `yolo` picks the kind of model by it. In Python, load this "
                f"model with {kind.front_end}(...)."
            )

    def _ensure_replaceable(self, head: Row) -> None:
        if injected := self.checkout.injected_classes.get(head.module):
            raise Refusal(
                f"the base has the head {injected[0].key}, and {self.name} would take its place",
                f"Start from the model without {injected[0].key}.",
            )


def _find_head(checkout: Checkout, word: str) -> RowTemplate:
    """A folder with a template and no code has no key in the checkout, so it goes by its path."""
    if word.lower() not in checkout.records and is_rows_only(word):
        entry = load_folder(Path(word).resolve())
        return RowTemplate(checkout, entry.key, entry.manifest, "head", Path(word, TEMPLATE).resolve())
    return RowTemplate(checkout, *find_part(checkout, word, "head", _is_head), "head")


def is_rows_only(word: str) -> bool:
    return is_path(word) and Path(word, TEMPLATE).is_file() and not load_folder(Path(word).resolve()).manifest.classes


def _equalise_inputs(revision: Revision, anatomy: Anatomy, name: str) -> None:
    """Give every level the channels of P3, for a head that needs equal ones."""
    graph, draft, head = revision.graph, revision.draft, revision.draft.node(anatomy.head)
    channels = {level: graph.outputs[row.index][0].width for level, row in anatomy.head_inputs.items()}
    common = _common_channels(revision.base, channels)
    if unequal := {level: row for level, row in anatomy.head_inputs.items() if channels[level] != common}:
        convs = {draft.node(row): Node("Conv", [common, 1, 1], draft.node(row)) for row in unequal.values()}
        for conv in convs.values():
            draft.insert(conv, "before", head)
        draft.reread(head, convs)
        revision.notes.append(
            f"{name} needs equal channels at all levels, so a new 1x1 Conv [{common}] comes before it at "
            f"{levels_text(unequal)}."
        )


def _common_channels(base: Graph, channels: Mapping[int, int | None]) -> int:
    """Return the channels at P3, without those that it may have gained from a new P2."""
    now = channels.get(3, channels[min(channels)]) or USUAL_CHANNELS
    inputs = anatomy_of(base).head_inputs
    if min(channels) < min(inputs) == 3:
        return min(now, base.outputs[inputs[3].index][0].width or now)
    return now


def _our_heads(graph: Graph, rows: Sequence[Row]) -> dict[str, Row]:
    """Return the injected heads that these rows hold, each with its last row. One inside a block does not count."""
    checkout, found = graph.checkout, {}
    for row in rows:
        injected = checkout.injected_classes.get(row.module)
        if injected and graph.kind(row) != "block" and _is_head(checkout.manifest(injected[0].key)):
            found[injected[0].key] = row
    return found


def _is_head(manifest: Manifest) -> bool:
    return bool(manifest.head) or any(slot_named(row.slot).kind == "head" for row in manifest.classes)
