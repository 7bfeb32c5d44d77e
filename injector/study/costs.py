"""What the models cost. They are timed afresh whenever a report is written, once no run is using the machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from yoloinject.probe_process import Failed
from yoloinject.probe_runner import started
from yoloinject.probes.messages.training import TIMING, TimingRequest
from yoloinject.study.folder import Study
from yoloinject.study.local import Local, select


@dataclass(frozen=True)
class ModelCost:
    parameters: int
    gflops: float | None  # None where torch is too old to count
    latency_ms: float
    training_memory_mb: float | None

    @property
    def fps(self) -> float:
        return 1000 / self.latency_ms


@dataclass(frozen=True)
class Costs:
    models: Mapping[str, ModelCost] = field(default_factory=dict)
    conditions: str = ""  # under which they were measured
    error: str = ""  # why there are none


def measure_costs(study: Study, models: Sequence[str], size: int, machine: Local) -> Costs:
    device, variables = select(machine.devices[0])
    request = TimingRequest(
        configs=[study.models[name].config for name in models],
        imgsz=size,
        batch=study.settings.arguments["batch"],
        device=device,
    )
    with started(TIMING, request, machine.package, machine.python, online=True, variables=variables) as process:
        answer = process.wait()
    if isinstance(answer, Failed):
        return Costs(error=answer.error)
    costs = {name: ModelCost(**timed) for name, timed in zip(models, answer["models"], strict=True)}
    return Costs(costs, answer["conditions"])
