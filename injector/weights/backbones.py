"""Find the file with a backbone's pretrained weights. This is the one place where yoloinject downloads."""

from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import, install_command
from yoloinject.model.backbones import backbone_name, has_own_backbone
from yoloinject.model.lookup import Model
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import started
from yoloinject.probes.messages.backbone import DOWNLOAD_BACKBONE, DownloadRequest
from yoloinject.progress import Progress, Step, ignore


def backbone_file(
    checkout: Checkout, python: Path, model: Model, file: Path | None, scratch: Path, progress: Progress = ignore
) -> Path:
    """Return the user's file. Without one, have timm download its own, and return a copy in `scratch`."""
    name = backbone_name(checkout, model)
    if not name:
        raise Refusal(
            f"{model.name} has no backbone from timm or from your own file, or that is not injected",
            "Run `yoloinject add timm` or `yoloinject add FILE.py`. Then write the model with "
            "`yoloinject yaml --backbone NAME`.",
        )
    if file and not file.is_file():
        raise Refusal(f"there is no file {file}", "Check the path.")
    if has_own_backbone(checkout, model):
        if file:
            return file
        raise Refusal(
            f"{name} is from your own file, so there are no weights to download",
            "Give its state dict after --backbone, as in --backbone weights.pth.",
        )
    if not can_import(python, "timm"):
        raise Refusal(f"{name} needs timm", f"Install it with: {install_command(python, 'timm')}")
    if file:
        return file
    progress(Step("download", f"timm's weights for {name}, unless they are in its cache"))
    copy = scratch.absolute() / "downloaded.pth"
    request = DownloadRequest(name=name, output=str(copy))
    with started(DOWNLOAD_BACKBONE, request, checkout.package, python, online=True) as process:
        answer = process.wait()
    if not isinstance(answer, Failed):
        return copy
    if "No pretrained weights" in answer.error:
        raise Refusal(f"timm publishes no weights for {name}", "Train from the yaml, or give a file after --backbone.")
    raise Refusal(
        f"timm could not download the weights of {name}: {answer.error}",
        "Check your connection, or name a mirror of the Hugging Face hub in the variable HF_ENDPOINT. "
        "Or get model.safetensors from the model's page there, and give it after --backbone.",
    )
