"""What a trial run of a user's own head has shown, in plain words."""

from yoloinject.probes.messages.own_head import HeadFacts, HeadFault, Step

CAUSES: dict[Step, str] = {
    "build": "does not build",
    "strides": "gives maps that do not match its inputs",
    "train": "cannot train with this checkout's loss",
    "reach": "would train without its own code",
    "one_to_one": "would predict without its own layers, since this model predicts with the one-to-one branch",
    "predict": "cannot predict",
    "export": "cannot be fused and exported",
    "load": "could not train from a checkpoint, or resume",
}
CURES: dict[Step, str] = {
    "reach": "Use its layers in `forward`.",
    "one_to_one": "Copy the changed branch, as in `if end2end: self.one2one_cv2 = copy.deepcopy(self.cv2)`.",
    "export": "Return only the predictions if `self.export` is set, as Detect does.",
    "load": "Make `cv2` and `cv3` lists with one nn.Sequential for each level, as Detect has them.",
}
HIGHEST_FIRST_SCORE = 0.1  # Detect starts below 0.01, and a layer with no bias_init near 0.5


def cause_of(name: str, fault: HeadFault) -> str:
    return f"{name} {CAUSES[fault['step']]}: {fault['error']}"


def cure_for(fault: HeadFault) -> str:
    return CURES.get(fault["step"], "Correct the class. `yoloinject new my_head --slot head` writes one that works.")


def doubts(name: str, facts: HeadFacts) -> list[str]:
    """Return what looks like a mistake in a head that works."""
    found = []
    if facts["idle"]:
        found.append(f"{name} never trains its `{'`, `'.join(facts['idle'])}`.")
    if facts["first_score"] > HIGHEST_FIRST_SCORE:
        found.append(
            f"{name} starts with class scores near {facts['first_score']:.1f}, so its first losses are very high. "
            "Its `bias_init` should set the bias of the last layer in each class branch."
        )
    return found
