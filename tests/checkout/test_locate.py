import pytest

from tests.support.lookalikes import lookalike
from yoloinject.checkout.locate import named_package, nearby_package
from yoloinject.errors import Refusal


@pytest.mark.parametrize("start", [".", "runs/detect", "ultralytics", "ultralytics/ultralytics/nn"])
def test_the_checkout_is_found_in_or_above_the_current_folder(start, tmp_path, monkeypatch):
    package = lookalike(tmp_path / "ultralytics")
    (tmp_path / start).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / start)
    assert nearby_package() == package


def test_an_installed_copy_is_taken_only_when_named(tmp_path, monkeypatch):
    package = lookalike(tmp_path / "site-packages")
    monkeypatch.chdir(package.parent)
    assert nearby_package() is None
    assert named_package(package) == package


def test_a_neighbour_under_another_name_is_not_picked(tmp_path, monkeypatch):
    lookalike(tmp_path, name="other")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert nearby_package() is None


def test_a_named_root_may_hold_the_package_a_folder_down(tmp_path):
    package = lookalike(tmp_path / "code", name="myolo")
    assert named_package(tmp_path) == package
    lookalike(tmp_path / "backup", name="myolo")
    with pytest.raises(Refusal, match="several checkouts"):
        named_package(tmp_path)


def test_a_clone_under_another_name_is_found_from_the_folder_that_holds_it(tmp_path, monkeypatch):
    package = lookalike(tmp_path / "ultralytics-main")
    monkeypatch.chdir(tmp_path)
    assert nearby_package() == package
