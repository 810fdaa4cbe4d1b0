import ast
import subprocess
import sys

import pytest

from tests.designs import ROOT

# A part imports only from itself and from those before it.
LAYERS = [
    "_startup",
    "records", "errors", "limits", "checks", "labels", "progress", "numerics", "priors",
    "analytic", "mixed", "data", "design", "graph", "smc", "maximum_likelihood", "model",
    "posterior", "reporting", "core", "bic", "studies", "models", "planning", "cli",
]  # fmt: skip


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    package = ROOT / "bayesmodels"
    imported = set()
    for path in [*package.glob(f"{layer}.py"), *package.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bayesmodels"):
                imported |= {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names}
    assert imported - {"__version__"} <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_the_analytic_route_loads_no_heavy_library():
    program = """
import sys
import bayesmodels as bm
str(bm.BinomialTest(9, 12).compare()), str(bm.TTest([1, 2, 4], alternative="less").compare())
assert "pandas" not in sys.modules
from tests.designs import load
result = bm.ANOVA("Wt ~ Litter * Mother", load("genotype")).compare()
str(result), result.summary(), result.bic_check()
print(*{"pymc", "pytensor", "arviz", "matplotlib"} & set(sys.modules))
"""
    assert not subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).strip()
