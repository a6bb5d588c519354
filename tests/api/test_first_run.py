import subprocess
import sys

SCRIPT = """
import gc
import numpy as np
from numba.core.registry import CPUDispatcher
import ordermcmc as om
from ordermcmc.api import first_run

def loaded():
    kernels = [own for own in gc.get_objects() if type(own) is CPUDispatcher]
    return sum(len(own.signatures) for own in kernels if hasattr(own, "disk_cache"))

options = {"seed": 1, "quiet": True, "tolerance": 0.05}
labels = om.examples.asia(200, seed=1)
om.sample(labels, **options)
first_run.use_features(), first_run.use_score(float), first_run.use_gaps()
before = loaded()
for table in (om.examples.cohort(200, seed=1), labels.mask(np.eye(200, 8, dtype=bool))):
    om.sample(table, **options).consensus()
print(loaded() - before)
"""


def test_spare_time_readies_every_kernel_for_measurements_and_gaps():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.strip() == "0", done.stderr
