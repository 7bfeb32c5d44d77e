"""Run a user's code in a probe, to find out what it does. Nothing is written."""

from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.source import Source, spliced
from yoloinject.console import shown
from yoloinject.errors import VerificationFailed
from yoloinject.plan.moved_parameters import moved_parameters
from yoloinject.plan.relink import relink
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import ON_TRIAL, Answer, Probe, Request


@dataclass(frozen=True)
class TrialRun:
    checkout: Checkout
    python: Path

    def ask(self, probe: Probe[Request, Answer], request: Request, source: Source) -> Answer:
        """Run a probe in which `own_file.load_own()` imports this source. parse_model does not know its classes."""
        checkout = self.checkout
        source = Source.of_text(source.path, spliced(source.text, moved_parameters(ClassFile(source, checkout))))
        planned = {str(checkout.folder / f"{ON_TRIAL}.py"): relink(source, checkout, complete=False)}
        try:
            return run_probe(probe, request, checkout.package, self.python, planned=checkout.planned_text | planned)
        except ProbeFailure as failure:
            if ON_TRIAL not in failure.error:
                raise
            raise VerificationFailed([f"{shown(source.path)} does not run: {failure.error}"]) from failure
