from benchmarks.modules.subjects import source
from tests.modules.support import check_example, every_entry, examples


@examples(hosted=False)
def test_counts_and_fingerprints(key, example):
    check_example(example, source(key))


@every_entry
def test_every_entry_is_pinned_by_a_fingerprint(entry):
    assert any(example.fingerprint for example in entry.manifest.examples)
