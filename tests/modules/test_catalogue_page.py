import subprocess
import sys
from pathlib import Path


def test_the_catalogue_page_is_current():
    command = [sys.executable, "-m", "benchmarks.catalogue_page", "--check"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
