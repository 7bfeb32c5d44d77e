import pytest

from yoloinject.probes.models import kind_of
from yoloinject.probes.target import load


def kind_with(head):
    kind = kind_of({"backbone": [], "head": [[-1, 1, head, []]]})
    return kind.task, kind.front_end.__name__, kind.model_class.__name__, kind.trainer_class.__name__


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("Detect", ("detect", "YOLO", "DetectionModel", "DetectionTrainer")),
        ("v10Detect", ("detect", "YOLO", "DetectionModel", "DetectionTrainer")),
        ("Segment26", ("segment", "YOLO", "SegmentationModel", "SegmentationTrainer")),
        ("Pose", ("pose", "YOLO", "PoseModel", "PoseTrainer")),
        ("OBB", ("obb", "YOLO", "OBBModel", "OBBTrainer")),
        ("Classify", ("classify", "YOLO", "ClassificationModel", "ClassificationTrainer")),
        ("RTDETRDecoder", ("detect", "RTDETR", "RTDETRDetectionModel", "RTDETRTrainer")),
        ("WorldDetect", ("detect", "YOLOWorld", "WorldModel", "WorldTrainer")),
        ("YOLOESegment", ("segment", "YOLOE", "YOLOESegModel", "YOLOESegTrainer")),
    ],
)
def test_each_stock_head_has_its_task_and_classes(head, expected):
    assert kind_with(head) == expected


@pytest.mark.parametrize("head", ["DetectDecomposed", "Detect_Depthwise", "DetectRealWorld", "YOLOEfficientDetect"])
def test_a_word_inside_a_detection_heads_name_means_nothing(head):
    assert kind_with(head) == kind_with("Detect")


@pytest.mark.parametrize("parent", ["Segment", "Classify", "RTDETRDecoder"])
def test_a_head_whose_name_says_nothing_is_of_its_parents_kind(parent, monkeypatch):
    tasks = load("nn.tasks")
    monkeypatch.setattr(tasks, "LightHead", type("LightHead", (getattr(tasks, parent),), {}), raising=False)
    assert kind_with("LightHead") == kind_with(parent)
