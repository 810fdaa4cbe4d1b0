"""Print the tables of docs/performance.md.

python -m tests.benchmarks [peers] [features] [glm]
"""

import importlib
import os
import sys

# One core for every contestant, so that CPU time and waiting time agree.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="Agg")

for part in sys.argv[1:] or ["peers", "features"]:
    importlib.import_module(f"tests.benchmarks.{part}").main()
    print()
