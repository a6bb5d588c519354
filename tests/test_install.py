"""What installing ordermcmc does to an environment."""

import subprocess
import sys
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(not find_spec("arviz"), reason="arviz comes with the test extra")
def test_arviz_still_imports():
    """In a process of its own, where nothing that we import can have prepared the way."""
    subprocess.run([sys.executable, "-c", "import arviz, arviz_plots"], check=True)
