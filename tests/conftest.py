import gc
import os

# Test workers already fill the cores. Set before NumPy loads its BLAS.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

from hypothesis import settings

# PyTensor's rewriting makes many small objects, and collecting them often costs much time.
gc.set_threshold(100_000, 20, 20)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.register_profile("fuzz", derandomize=False, deadline=None, max_examples=600, database=None)
settings.load_profile("quick")
