import os

import pytest

from yoloinject.console import command_line


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ([r"C:\Program Files\Python\python.exe", "-m", "pip"], r'C:\"Program Files\Python\python.exe" -m pip'),
        (
            ["yoloinject", "yaml", "--replace", "P4,P5", r"D:\我的 项目"],
            r'yoloinject yaml --replace "P4,P5" "D:\我的 项目"',
        ),
    ],
)
def test_a_windows_command_never_starts_with_a_quote(words, line, monkeypatch):
    """PowerShell would take it for text."""
    with monkeypatch.context() as windows:
        windows.setattr(os, "name", "nt")
        printed = command_line(*words)
    assert printed == line
