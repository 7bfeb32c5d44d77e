"""Suit the small detector of the verification to the limits that a trial run has found in a user's class."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.records import Record
from yoloinject.plan.host_variants import hosted_class
from yoloinject.probes.messages.verify import PLAIN_BENCH, TRIAL_WIDTH, Bench
from yoloinject.slots import slot_named

LEVEL, LEAST_SIDE = 4, 4  # of the map that a row gets in the plain detector
INNER_SHARE = 4  # a C3k inside a C3k2 has a quarter of the channels


def bench_for(record: Record, row: RowClass) -> Bench:
    if not record.manifest or slot_named(row.slot).gives_list:
        return PLAIN_BENCH
    inner = _inner_class(record, row)
    larger_maps = 2 ** max(LEVEL - (inner.level or LEVEL), 0)
    larger_image = 1
    while LEAST_SIDE * larger_maps * larger_image < (inner.least_size or 0):
        larger_image *= 2
    values = {name: text for name, _, text in (each.partition("=") for each in inner.tried_with)}
    return Bench(
        on_image=inner.on_image,
        larger_maps=larger_maps,
        larger_image=larger_image,
        least_width=min(INNER_SHARE * (inner.least_channels or 0) / TRIAL_WIDTH, 1),
        training=True,
        values={inner.name: values} if values else {},
    )


def _inner_class(record: Record, row: RowClass) -> RowClass:
    """For C3k2_Gate, return Gate. Any other class is its own."""
    assert record.manifest
    classes = {each.name.removeprefix(record.prefix): each for each in record.classes}
    declared = [each.name for each in record.manifest.classes]
    name = row.name.removeprefix(record.prefix)
    for hosting in record.manifest.hosting:
        if name not in declared and any(name == record.manifest.variant_name(hosting, h) for h in hosting.host_names):
            return classes.get(hosted_class(hosting), row)
    return row
