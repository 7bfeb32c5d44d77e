"""Run a user's code in a probe, to find out what it does. Nothing is written."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.source import Source, spliced
from yoloinject.console import shown
from yoloinject.errors import VerificationFailed
from yoloinject.plan.moved_parameters import moved_parameters
from yoloinject.plan.relink import relink
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import BROKEN_CHECKOUT, ON_TRIAL, Answer, Probe, Request


class NoTrial(Exception):
    """The checkout does not import, with or without the user's file."""


@dataclass(frozen=True)
class TrialRun:
    checkout: Checkout
    python: Path

    def ask(self, probe: Probe[Request, Answer], request: Request, source: Source) -> Answer:
        """Run a probe in which `own_file.load_own()` imports this source. parse_model does not know its classes."""
        checkout = self.checkout
        planned = checkout.planned_text | {str(checkout.folder / f"{ON_TRIAL}.py"): self._fitted(source)}
        try:
            return run_probe(probe, request, checkout.package, self.python, planned=planned)
        except ProbeFailure as failure:
            if BROKEN_CHECKOUT in failure.error or "No module named 'torch'" in failure.error:
                raise NoTrial from failure
            error = self.with_own_lines(failure.error, source)
            raise VerificationFailed([f"the trial run of {shown(source.path)} stopped: {error}"]) from failure

    def with_own_lines(self, message: str, source: Source) -> str:
        """Make a probe's message name the user's file and its lines. The probe ran a copy with more imports."""

        def own_line(found: re.Match[str]) -> str:
            copy, index = self._fitted(source).split("\n"), int(found[1]) - 1
            same = SequenceMatcher(None, copy, source.text.split("\n")).get_matching_blocks()
            before = [each for each in same if each.a <= index]
            return source.at(index + 1 + (before[-1].b - before[-1].a if before else 0))

        return re.sub(rf"[\w/]*/{ON_TRIAL}\.py:(\d+)", own_line, message)

    def _fitted(self, source: Source) -> str:
        text = spliced(source.text, moved_parameters(ClassFile(source, self.checkout)))
        return relink(Source.of_text(source.path, text), self.checkout, complete=False)
