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
        settable = [each for each in parameters if each.value is not ... or each.default is None]
        names = [each.name for each in settable if each != usual.get("s") and each.name not in ("then", "where")]
        options = {name: Option(f"a parameter of {row.name}") for name in names} | options
    return msgspec.structs.replace(chosen, recommend=tuple(dict.fromkeys(places)), options=options)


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
