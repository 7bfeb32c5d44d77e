"""Ask a probe a question, and get its typed answer. This process never imports torch or ultralytics."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from yoloinject.errors import Refusal
from yoloinject.probe_process import Failed, Process
from yoloinject.probes.messages import Answer, Probe, Request

PROBES = Path(__file__).parent / "probes"
TIMEOUT = 600


class ProbeFailure(Refusal):
    """The probe gave no answer: the checkout does not import, or the probe raised."""

    def __init__(self, error: str, python: Path) -> None:
        super().__init__(f"{python} could not run the checkout: {error}", "Fix that, or choose another with --python.")
        self.error = error


@contextmanager
def started(
    probe: Probe[Request, Answer],
    request: Request,
    package: Path,
    python: Path,
    *,
    online: bool = False,
    planned: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Process[Answer]]:
    """Run a probe in a scratch folder until the block ends. `Process` explains the options."""
    with tempfile.TemporaryDirectory(prefix="yoloinject-", ignore_cleanup_errors=True) as scratch:
        process: Process[Answer] = Process(
            probe.name,
            request,
            Path(scratch),
            python=python,
            probes=PROBES,
            package=package,
            online=online,
            planned=planned,
            variables=variables,
        )
        try:
            yield process
        finally:
            process.stop()


def run_probe(
    probe: Probe[Request, Answer],
    request: Request,
    package: Path,
    python: Path,
    timeout: float = TIMEOUT,
    *,
    planned: Mapping[str, str] | None = None,
) -> Answer:
    """Return the probe's answer, with the network blocked and auto-install off."""
    with started(probe, request, package, python, planned=planned) as process:
        answer = process.wait(timeout)
    if isinstance(answer, Failed):
        raise ProbeFailure(answer.error, python)
    return answer
