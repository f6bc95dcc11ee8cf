import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel(tmp_path):
    copy, installed = tmp_path / "copy", tmp_path / "installed"
    shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "*.duckdb"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", installed, copy], check=True
    )
    sources = {
        path.relative_to(PROJECT) for path in (PROJECT / "sqlmine").rglob("*.*") if path.suffix != ".pyc"
    }
    assert {path for path in sources if not (installed / path).exists()} == set()
    assert (installed / "sqlmine" / "sample_db" / "shop.sql").exists()
    # Python looks in the current folder first, and so finds the installed copy.
    assert b"Accuracy" in subprocess.check_output([sys.executable, "-m", "sqlmine", "demo"], cwd=installed)
