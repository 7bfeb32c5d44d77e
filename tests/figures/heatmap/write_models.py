"""Write checkpoints with the ultralytics on the import path: `write_models.py FOLDER NAME...`.

For the images in FOLDER/图片 it also writes what the tests expect, without any of yoloinject's code: predict's
detections into expected.json, and the heat of the model `detect` into expected.npz.
"""

import json
import os
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import ultralytics
from scenes import BACKBONE, NAMES, SIZE, WEIGHTS, config, scene
from ultralytics.nn import tasks

MASKS, KEYPOINTS = (4, 8), [2, 3]
MODELS = {
    "detect": ("detect", config()),
    "segment": ("segment", config("Segment", MASKS)),
    "pose": ("pose", config("Pose", [KEYPOINTS], kpt_shape=KEYPOINTS)),
    "obb": ("obb", config("OBB", [1])),
    "v10": ("detect", config("v10Detect")),
    "yolo26": ("detect", config(end2end=True)),
    "yolo26-seg": ("segment", config("Segment26", MASKS, end2end=True)),
    "yolo26-pose": ("pose", config("Pose26", [KEYPOINTS], kpt_shape=KEYPOINTS, end2end=True)),
    "yolo26-obb": ("obb", config("OBB26", [1], end2end=True)),
    "random": ("detect", config()),
    "lscd": ("detect", config("Detect_LSCD", end2end=True)),
    "rtdetr": ("detect", config("RTDETRDecoder", [32, 10, 2, 2, 1, 32])),
    "longer": ("detect", config(backbone=[[-1, 1, "nn.Identity", []], *BACKBONE], sources=(4, 6))),
    "classify": ("classify", {**config(), "head": [[-1, 1, "Classify", ["nc"]]]}),
}
CLASSES = {"detect": "Detection", "segment": "Segmentation", "pose": "Pose", "obb": "OBB", "classify": "Classification"}


def trained_detector():
    model = tasks.DetectionModel(config(), verbose=False)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in np.load(WEIGHTS).items()})
    return model.eval()


def build(name):
    task, values = MODELS[name]
    torch.manual_seed(0)
    kind = "RTDETRDetection" if name == "rtdetr" else CLASSES[task]
    model = getattr(tasks, f"{kind}Model")(json.loads(json.dumps(values)), verbose=False)
    model.names, model.task, head = NAMES, task, model.model[-1]
    if task == "pose":
        model.kpt_shape = KEYPOINTS
    if name == "random":
        return guessing(model)
    trained = trained_detector().model
    for row, source in zip(model.model[-7:-1], trained[:-1], strict=True):
        row.load_state_dict(source.state_dict())
    if name in ("lscd", "rtdetr"):  # untrained, so let every score be near one half
        for key, parameter in head.named_parameters():
            if key.endswith("bias") and len(parameter) == len(NAMES):
                parameter.data.zero_()
    elif name != "classify":
        head.cv2, head.cv3 = trained[-1].cv2, trained[-1].cv3
        if hasattr(head, "one2one_cv2"):
            copy = trained_detector().model[-1]
            head.one2one_cv2, head.one2one_cv3 = copy.cv2, copy.cv3
        for key, parameter in head.named_parameters():
            if key.endswith("bias") and len(parameter) in (MASKS[0], np.prod(KEYPOINTS)):
                parameter.data.fill_(1)  # so that keypoints count as visible, and masks are not empty
    if name.startswith("yolo26") and not model.end2end:
        # The newest releases predict with the one-to-one branch only if the other one is fused away.
        model.end2end = True
        model.eval().fuse(verbose=False)
    return model.eval()


@torch.no_grad()
def guessing(model):
    """Let the untrained model detect its highest scores. Its batch norms must see images, or all scores are equal."""
    images = torch.from_numpy(np.stack([scene(seed)[0] for seed in range(16)])).permute(0, 3, 1, 2) / 255
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    model.train()(images)
    threshold = model.eval()(images)[0][:, 4:].logit().quantile(0.98)
    for branch in model.model[-1].cv3:
        branch[-1].bias += torch.tensor(0.25).logit() - threshold
    return model


def predictions(name, file, images):
    model = (ultralytics.RTDETR if name == "rtdetr" else ultralytics.YOLO)(str(file))
    found = {}
    for image in images:
        [result] = model.predict(str(image), verbose=False)
        rotated = getattr(result, "obb", None)
        boxes = result.boxes if rotated is None else rotated
        corners = boxes.xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]] if rotated is None else boxes.xyxyxyxy.flatten(1)
        found[image.name] = torch.cat([boxes.cls[:, None], boxes.conf[:, None], corners], dim=1).tolist()
    return found


def plain_heat(file, found):
    """Return both methods' heat, the long way: pad by hand, enlarge each map, and cut the padding off again."""
    image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
    height, width = (round(each * SIZE / max(image.shape[:2])) for each in image.shape[:2])
    top, left = -height % 32 // 2, -width % 32 // 2
    padded = np.full((height + -height % 32, width + -width % 32, 3), 114, np.float32)
    padded[top : top + height, left : left + width] = cv2.resize(image, (width, height))[..., ::-1]

    model = trained_detector().model
    p3 = model[:4](torch.from_numpy(padded).permute(2, 0, 1)[None] / 255)
    maps = [p3.detach().requires_grad_(), model[4:6](p3).detach().requires_grad_()]
    logits = torch.cat([branch(each)[0].flatten(1) for branch, each in zip(model[-1].cv3, maps, strict=True)], dim=1)
    for number, confidence, *_ in found:
        row = logits[int(number)]
        (confidence * row[(row.sigmoid() - confidence).abs().argmin()]).backward(retain_graph=True)

    def on_image(cells, zoom=10):
        large = cv2.resize(cells.detach().numpy(), (padded.shape[1] * zoom, padded.shape[0] * zoom))
        return large[top * zoom : (top + height) * zoom, left * zoom : (left + width) * zoom]

    layer_cam = sum(on_image((each.grad.clamp(min=0) * each)[0].sum(0).clamp(min=0)) for each in maps)
    return np.stack([layer_cam, sum(on_image((each[0] ** 2).sum(0)) for each in maps)])


def main(folder, names):
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    images, expected = sorted((folder / "图片").iterdir()), {}
    for name in names:
        model, file = build(name), folder / f"{name}.pt"
        arguments = {"task": model.task, "imgsz": SIZE}
        torch.save({"model": model, "train_args": arguments}, file)
        if name != "classify":
            expected[name] = predictions(name, file, images)
    (folder / "expected.json").write_text(json.dumps(expected))
    found = expected["detect"]
    np.savez(
        folder / "expected.npz",
        **{each.name: plain_heat(each, found[each.name]) for each in images if found[each.name]},
    )
    os._exit(0)  # unloading torch takes most of a second


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
