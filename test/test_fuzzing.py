"""A short seeded run of `fuzz.py`."""

import subprocess
import sys

from support import ROOT


def test_the_parsers_raise_only_their_own_errors(tmp_path):
    command = [sys.executable, ROOT / "test" / "fuzz.py", "-runs=10000", "-seed=1"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "Done 10000 runs" in run.stderr, run.stderr[-2000:]
