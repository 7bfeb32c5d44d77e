"""`show`, for a loss or a modifier."""

from collections.abc import Iterable
from typing import Any

from yoloinject.api.description import Description, Section, filled, text_section
from yoloinject.catalogue.losses import LOSSES, NamedLoss, Page, loss_pages
from yoloinject.console import command_line
from yoloinject.errors import Refusal
from yoloinject.modules.loss.options import (
    BOX_LOSSES,
    CLASS_LOSSES,
    MODIFIER_OPTIONS,
    MODIFIERS,
    LossError,
    modifiers_of,
    option_rules,
    read_losses,
)


def describe_loss(loss: NamedLoss) -> Description:
    """Describe a loss together with the modifiers that its spelling implies."""
    try:
        read_losses({loss.kind: {"name": loss.name, **loss.options}})
    except LossError as error:
        raise Refusal(error.cause, error.cure) from error
    pages = loss_pages()
    page = pages.losses[loss.name]
    applied = {name: pages.modifiers[name] for name in MODIFIERS if name in loss.options}
    parts: list[Page] = [page, *applied.values()]

    formula = page.formula + [f"{name}: {line}" for name, modifier in applied.items() for line in modifier.formula]
    options = _options(loss.name, page)
    for modifier in applied.values():
        options += _options(loss.name, modifier)
    sections = filled(
        Section("Formula", lines=tuple(formula), paragraphs=(pages.symbols[loss.kind],)),
        text_section("Paper", *dict.fromkeys(text for part in parts for text in (part.paper, part.link))),
        Section("Options, with their defaults (yaml --set)", terms=options),
        _modifiers(modifiers_of(loss.name)),
        text_section("Common errors in public code", *(text for part in parts for text in part.errors)),
        _use(loss.name, loss.options, [text for part in parts for text in part.advice]),
        text_section("Other names", ", ".join(page.names)),
    )
    title = " with ".join(part.title for part in parts)
    return Description(loss.name, title, " ".join(part.summary for part in parts), sections)


def describe_modifier(name: str) -> Description:
    pages = loss_pages()
    page = pages.modifiers[name]
    losses = [loss for loss in BOX_LOSSES if name in modifiers_of(loss)]
    example = "ciou"  # it takes every modifier
    sections = filled(
        Section("Formula", lines=tuple(page.formula), paragraphs=(pages.symbols["box"],)),
        text_section("Paper", page.paper, page.link),
        _modifiers([name]),
        Section("Options, with their defaults (yaml --set)", terms=_options(example, page)),
        text_section("Losses that take it", ", ".join(losses)),
        text_section("Common errors in public code", *page.errors),
        _use(example, {name: MODIFIERS[name].default}, page.advice),
    )
    return Description(name, page.title, page.summary, sections)


def describe_all_losses() -> Description:
    pages = loss_pages()
    sections = [
        Section("Box losses", terms=tuple((name, pages.box[name].summary) for name in BOX_LOSSES)),
        _modifiers(MODIFIERS),
        Section("Class losses", terms=tuple((name, pages.cls[name].summary) for name in CLASS_LOSSES)),
        _use("wiou", {}, ["Adding one loss adds them all. `yoloinject show NAME` describes one."]),
    ]
    summary = "Each model's yaml chooses its own. The label assigner and all other models stay stock."
    return Description(LOSSES, "Box and class losses", summary, sections)


def _options(loss: str, page: Page) -> tuple[tuple[str, str], ...]:
    rules = option_rules(loss)
    return tuple(
        (_setting(name, rules[name].default), f"{help} ({rules[name]})") for name, help in page.options.items()
    )


def _modifiers(names: Iterable[str]) -> Section:
    terms = []
    for name in names:
        rule = MODIFIERS[name]
        meaning = f"{loss_pages().modifiers[name].help} ({rule})"
        if name in MODIFIER_OPTIONS:
            meaning += f"; with it you may set {', '.join(MODIFIER_OPTIONS[name])}"
        terms.append((_setting(name, rule.default), meaning))
    return Section("Modifiers, with their usual values; each is off unless you set it (yaml --set)", terms=tuple(terms))


def _use(loss: str, options: dict[str, Any], advice: list[str]) -> Section:
    settings = [word for name, value in options.items() for word in ("--set", _setting(name, value))]
    write = command_line("yoloinject", "yaml", "--base", "yolo11n", "--loss", loss, *settings)
    return Section("How to use it", lines=(f"yoloinject add {loss}", write), paragraphs=tuple(advice))


def _setting(name: str, value: object) -> str:
    return f"{name}={value}".replace(" ", "")
