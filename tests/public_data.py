"""Public files and reference answers, which are kept outside the project."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("DECISIONGYM_TEST_DATA", ROOT.parent / "shared" / "data"))
POMDP = DATA / "pomdp"
CAUSAL = DATA / "causal"
TEAMWORK = DATA / "teamwork"
MUSIQUE = DATA / "musique"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no public data: set DECISIONGYM_TEST_DATA to its folder")


def records(path):
    """The entries of a JSON file there, or one placeholder for a test that will be skipped."""
    return json.loads(path.read_text()) if DATA.is_dir() else [{}]
