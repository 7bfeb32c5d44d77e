"""Turn a template of rows, such as `neck.yaml.jinja`, into the rows of a draft.

Once rendered, a template is a yaml mapping. Its rows are those of a model yaml, with names in place of numbers:

    up5: [B5, 1, nn.Upsample, [None, 2, nearest]]
    cat4: [[up5, B4], 1, Concat, [1]]
    P4: cat4

The last line gives a row a second name. The names P3, P4 and so on are the outputs. Empty lines are kept.
In place of outputs, a head's template may have a row named `head`, which replaces the model's head.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from yoloinject.catalogue.entries import CATALOGUE, find_entry, is_bundled
from yoloinject.catalogue.manifest import Manifest, Option
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import ensure_key_is_free
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import Parameter
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import MAX_ROWS, READER, ROW_FORM
from yoloinject.model.draft import Node
from yoloinject.model.graph import Graph
from yoloinject.model.ignored_options import ignored_option
from yoloinject.model.spelling import arguments_text
from yoloinject.variants.settings import parse_value
from yoloinject.variants.template_sandbox import Rendered, TemplateMistake, render_untrusted

WORD = re.compile(r"[\w.+-]+", re.ASCII)


@dataclass(frozen=True)
class NewRows:
    nodes: list[Node]  # in the template's order; they are in no draft yet
    outputs: dict[int, Node]  # by level; an output may also be one of the inputs
    head: Node | None = None  # it is not among `nodes`, and there are no `outputs` then


@dataclass(frozen=True)
class RowTemplate:
    checkout: Checkout
    key: str
    manifest: Manifest
    part: str  # "neck" or "head": the manifest's field, and the start of the file's name
    file: Path | None = None  # the template, where the user gave a path

    @property
    def options(self) -> dict[str, Option]:
        """Return the options that the template reads. The entry's others belong to its classes."""
        return {name: option for name, option in self.manifest.options.items() if option.default is not None}

    def option_values(self, settings: Mapping[str, str]) -> dict[str, Any]:
        """Return every option's value: the one that was typed, once it is checked, or else the default."""
        values: dict[str, Any] = {name: option.default for name, option in self.options.items()}
        for name, text in settings.items():
            values[name] = parse_value(name, text, self.options[name], Parameter(name, ast.Constant(values[name])))
            if isinstance(values[name], str) and not WORD.fullmatch(values[name]):  # more could be read as yaml
                raise Refusal(f"--set {name}={text} is not a valid value", "The value must be one word.")
        return values

    def rows(
        self, inputs: Mapping[str, Node], levels: Sequence[int], settings: Mapping[str, str], **variables: object
    ) -> NewRows:
        """Render the template, which may read the `inputs` by their names, and must give an output at each level.

        Beside the `variables`, it sees `levels`, `options` and `refuse(cause, cure)`.
        """
        values = {"levels": list(levels), "options": self.option_values(settings), "refuse": _refuse, **variables}
        try:
            return _Reader(self, render_untrusted(getattr(self.manifest, self.part), values), inputs).read(levels)
        except TemplateMistake as mistake:
            raise Refusal(f"{self.shown_file}:{mistake.line}: {mistake.cause}", mistake.cure) from mistake

    def ensure_no_option_is_ignored(self, graph: Graph, new: NewRows) -> None:
        """`graph` is the model with the new rows in it."""
        written = [(node.module, node.arguments) for node in new.nodes]
        for row in graph.rows:
            if (row.module, row.arguments) in written and (ignored := ignored_option(graph, row)):
                raise Refusal(
                    f"{self.shown_file} has `{row.module}, {arguments_text(row.arguments)}`: {ignored.cause}",
                    f"Write `{row.module}, {arguments_text(ignored.arguments)}`.",
                )

    def class_name(self, name: str) -> str:
        """Return this checkout's name for a class. The entry's own, and those that it needs, may have a prefix."""
        if name in self.manifest.class_names:
            return self._record(self.key, is_needed=False).prefix + name
        for key in self.manifest.needs:
            if name in find_entry(key).manifest.class_names:
                return self._record(key, is_needed=True).prefix + name
        return name

    def _record(self, key: str, *, is_needed: bool) -> Record:
        package, record = shown(self.checkout.package), self.checkout.records.get(key)
        if not record:
            own = self.file.parent if self.file and not is_needed else key
            command = command_line("yoloinject", "add", self.key if self.is_bundled else own)
            raise Refusal(f"{key} is not injected in {package}", f"Run `{command}` first.")
        if is_needed:
            ensure_key_is_free(self.checkout, key, f"{self.key} needs the catalogue's {key}")
        elif self.is_bundled:
            ensure_key_is_free(self.checkout, key, f"the catalogue's {key} has to be injected")
        return record

    @property
    def is_bundled(self) -> bool:
        """Tell whether the template is the catalogue's, and not the user's own."""
        record = self.checkout.records.get(self.key)
        return is_bundled(self.key) and not self.file and not (record and record.manifest == self.manifest)

    @property
    def shown_file(self) -> str:
        in_folder = f"{self.key}/{self.part}.yaml.jinja"
        file = CATALOGUE / in_folder if self.is_bundled else self.file
        return shown(file) if file else in_folder


def _refuse(cause: str, cure: str = "Start from another base.") -> None:
    raise Refusal(str(cause), str(cure))


class _Reader:
    """Reads a rendered template from top to bottom, so that a row can only read those above it."""

    def __init__(self, template: RowTemplate, rendered: Rendered, inputs: Mapping[str, Node]) -> None:
        self.template, self.rendered, self.inputs = template, rendered, inputs
        self.named = dict(inputs)
        self.origins: dict[Node, tuple[str, int]] = {}  # each new row's name, and its line in the template

    def read(self, levels: Sequence[int]) -> NewRows:
        for name, fields, line, after_gap in self._entries():
            if after_gap and self.origins:
                self._last_row.ends_group = True
            if name in self.named:
                raise TemplateMistake(line, f"the name {name} is used already", "Give each row a different name.")
            if isinstance(fields, str):
                self.named[name] = self._source(fields, line)
            else:
                self.named[name] = self._row(name, fields, line)
                self.origins[self.named[name]] = (name, line)
        if self.template.part == "head" and (head := self.named.get("head")) in self.origins:
            self._ensure_all_read([head])
            return NewRows([node for node in self.origins if node is not head], {}, head)
        outputs = {level: self._output(level) for level in levels}
        self._ensure_all_read(outputs.values())
        if self.origins:
            self._last_row.ends_group = False
        return NewRows(list(self.origins), outputs)

    @property
    def _last_row(self) -> Node:
        return next(reversed(self.origins))

    def _entries(self) -> Iterator[tuple[str, Any, int, bool]]:
        """Yield each name, its value, its line, and whether an empty line is above it.

        A plain load would hide a name that is given twice.
        """
        lines = ["", *self.rendered.text.splitlines()]
        try:
            root = yaml.compose(self.rendered.text, READER)
            if not isinstance(root, yaml.MappingNode):
                line = self.rendered.template_line(root.start_mark.line if root else 0)
                raise TemplateMistake(line, "this is not a list of named rows", f"Write each as `name: {ROW_FORM}`.")
            if len(root.value) > MAX_ROWS:
                raise TemplateMistake(1, f"it gives more than {MAX_ROWS:,} rows", "Check its loops.")
            for key, value in root.value:
                line = self.rendered.template_line(key.start_mark.line)
                yield str(key.value), READER("").construct_document(value), line, not lines[key.start_mark.line].strip()
        except yaml.MarkedYAMLError as error:
            unclosed = "flow" in (error.context or "")  # a missing bracket is noticed only lines later
            mark = error.context_mark if unclosed else error.problem_mark
            line = self.rendered.template_line(mark.line if mark else 0)
            cure = "Check the brackets and the commas, and start each row at the left edge."
            raise TemplateMistake(line, f"this is not valid yaml: {error.problem}", cure) from error
        except (yaml.YAMLError, ValueError) as error:
            raise TemplateMistake(1, f"this is not valid yaml: {error}", "Correct it.") from error

    def _row(self, name: str, fields: Any, line: int) -> Node:
        match fields:
            case [sources, int(repeats), str(module), list(arguments)] if repeats > 0 and sources != []:
                if isinstance(sources, list):
                    reads: Node | list[Node] = [self._source(each, line) for each in sources]
                else:
                    reads = self._source(sources, line)
                return Node(self._module(module, line), arguments, reads, repeats)
        raise TemplateMistake(line, f"{name} is not a row: {fields}", f"Write it as `{name}: {ROW_FORM}`.")

    def _source(self, name: Any, line: int) -> Node:
        if name == -1 and self.origins:  # as in a model yaml, the row above
            return self._last_row
        if isinstance(name, str) and name in self.named:
            return self.named[name]
        hint = did_you_mean(str(name), self.named)
        cure = f"{hint} A row reads rows above it by their names, or the inputs: {', '.join(self.inputs)}."
        raise TemplateMistake(line, f"there is no row {name} above this line", cure)

    def _module(self, written: str, line: int) -> str:
        checkout, name = self.template.checkout, self.template.class_name(written)
        known = "." in name or name in checkout.injected_classes or checkout.names.definition(checkout.tasks, name)
        if not known:
            cure = (
                "Check its spelling. Add a class of your own with `yoloinject add FILE.py`. In a folder, list a module "
                "of the catalogue under `needs` in the manifest."
            )
            raise TemplateMistake(line, f"ultralytics {checkout.version} has no layer {name}", cure)
        return name

    def _output(self, level: int) -> Node:
        if not (node := self.named.get(f"P{level}")):
            last = max((line for _, line in self.origins.values()), default=1)
            raise TemplateMistake(last, f"no row is named P{level}", "Name the output of each level like that.")
        if node in self.origins:
            node.comment = f"(P{level}/{2**level})"
        return node

    def _ensure_all_read(self, outputs: Collection[Node]) -> None:
        read = {*outputs, *(source for node in self.origins for source in node.inputs)}
        for node, (name, line) in self.origins.items():
            if node not in read:
                raise TemplateMistake(line, f"no row reads {name}, so it has no effect", "Read it, or delete it.")
