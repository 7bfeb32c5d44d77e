"""What the models cost. They are timed afresh whenever a report is written, once no run is using the machine."""

from collections.abc import Sequence

from yoloinject.console import warn
from yoloinject.probe_process import Failed
from yoloinject.study.folder import Study
from yoloinject.study.local import Local
from yoloinject.study.summary import Cost


def measure_costs(study: Study, models: Sequence[str], machine: Local) -> tuple[dict[str, Cost], str]:
    """Return each model's cost, and the conditions of the measurement."""
    request = {key: study.settings["arguments"][key] for key in ("imgsz", "batch")}
    reply = machine.ask("training.timing", {**request, "configs": [study.models[name]["config"] for name in models]})
    if isinstance(reply, Failed):  # no reason to withhold the accuracy
        warn(f"the costs could not be measured: {reply.error}. Run the command again, perhaps with --device cpu.")
        return {}, ""
    costs = {name: Cost(**cost) for name, cost in zip(models, reply["costs"], strict=True)}
    return costs, reply["conditions"]
