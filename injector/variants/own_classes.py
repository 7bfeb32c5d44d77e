"""One file of a user's may give several classes. Each has its own options, blocks and default positions."""

import msgspec

from yoloinject.catalogue.manifest import Manifest, Option, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter, meanings, signature
from yoloinject.errors import Refusal
from yoloinject.plan.host_variants import hosted_class
from yoloinject.slots import slot_named, twin_of
from yoloinject.variants.stock_modules import module_manifest, usual_places


def chosen_manifest(checkout: Checkout, key: str, only: str | None) -> Manifest:
    """Return a module's manifest, cut down to what `--module` means. `only` is the class that it names, if any."""
    manifest, record = module_manifest(checkout, key), checkout.records.get(key)
    if not record or not record.manifest or not (only or manifest.own_file):
        return manifest
    if not only and manifest.needs_choice:
        names = [record.prefix + each.name for each in manifest.classes]
        raise Refusal(
            f"{record.source} has several classes: {', '.join(names)}",
            f'Choose one, as in --module {names[0]}. In a recipe, write module = "{record.source}:{names[0]}".',
        )
    if not (main := _main_class(manifest, only and only.removeprefix(record.prefix))):
        return manifest
    # Posts give a class together with blocks that hold it, or one block in a version for each YOLO.
    versions = [each for each in manifest.classes if each.parent and each != main]
    if only or not main.parent:
        versions = [each for each in versions if each.name.endswith(f"_{main.name}")]
    hosting = tuple(each for each in manifest.hosting if hosted_class(each) == main.name)
    chosen = msgspec.structs.replace(manifest, classes=(main, *versions), hosting=hosting)
    if not manifest.own_file:  # a manifest that the user wrote states the rest
        return chosen

    is_first = main == manifest.classes[0]
    places = list(manifest.recommend) if is_first and not main.parent else []
    options = dict(manifest.options) if is_first else {}
    for row in chosen.classes:
        parameters = _free_parameters(checkout, record.prefix + row.name, row)
        usual = meanings(parameters)
        if row.parent:
            places += [*usual_places(checkout, row.parent), f"--replace {row.parent}"]
        else:
            places += slot_named(row.slot).own_places(usual)
        if row.slot == "conv" and row.strides == (1,):  # its blocks may have been left out too
            places += slot_named("layer").places
        settable = [each for each in parameters if each.value is not ... or each.default is None]
        names = [each.name for each in settable if each != usual.get("s") and each.name not in ("then", "where")]
        options = {name: Option(f"a parameter of {row.name}") for name in names} | options
    if main.on_image:
        places = ["--insert before:0"]
    elif main.level:
        places = _on_larger_maps(main, main.level, places)
    return msgspec.structs.replace(chosen, recommend=tuple(dict.fromkeys(places)), options=options)


def first_options(checkout: Checkout, key: str) -> list[str]:
    """Return the options without which `yaml` refuses a module, with values that worked in its trial run."""
    record = checkout.records.get(key)
    if not record or not record.manifest:
        return []
    settings = {row.name: _needed_settings(checkout, record.prefix + row.name, row) for row in record.manifest.classes}
    name, options = record.manifest.classes[0].name, []
    if record.manifest.needs_choice:
        name = min(settings, key=lambda each: len(settings[each]))
        options = ["--module", record.prefix + name]
    return options + [word for setting in settings[name] for word in ("--set", setting)]


def _needed_settings(checkout: Checkout, name: str, row: RowClass) -> list[str]:
    if row.parent or not row.tried_with:
        return []
    parameters = _free_parameters(checkout, name, row)
    from_the_row = [each for meaning, each in meanings(parameters).items() if meaning in ("s", "p")]
    needed = [each.name for each in parameters if each.default is None and each not in from_the_row]
    if slot_named(row.slot).kind == "conv" and {"k", "s"} <= meanings(parameters).keys():
        needed = [each for each in needed if each != meanings(parameters)["k"].name]
    return [setting for setting in row.tried_with if setting.partition("=")[0] in needed]


def _on_larger_maps(row: RowClass, level: int, places: list[str]) -> list[str]:
    """The trial run has shown that the class fails on some sizes of the maps after this level."""
    slot = slot_named(row.slot)
    if slot.size_factor < 1:
        return [f"--replace down:P{level + 1}"]
    if slot.size_factor > 1:
        return [f"--replace up:P{level - 1}"]
    return [place.replace("P5", f"P{level}") for place in places if "P5" in place] or [f"--replace P{level}"]


def _main_class(manifest: Manifest, name: str | None) -> RowClass | None:
    """For C3k2_Gate, that is Gate."""
    if not name:
        return manifest.classes[0]
    classes = {each.name: each for each in manifest.classes}
    for hosting in manifest.hosting:
        if name not in classes and name in (manifest.variant_name(hosting, host) for host in hosting.host_names):
            return classes.get(hosted_class(hosting))
    return classes.get(name)


def _free_parameters(checkout: Checkout, name: str, row: RowClass) -> list[Parameter]:
    """Return the parameters that the parser does not fill in."""
    slot = slot_named(row.slot)
    lacks_repeats = slot.follows_parent and not checkout.parser.takes_repeats(twin_of(row))
    return (signature(checkout, name) or [])[slot.supplied - 1 if lacks_repeats else slot.supplied :]
