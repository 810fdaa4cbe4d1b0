"""CPU time of Python calls, R expressions and whole processes."""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from tests.designs import ROOT


def python_seconds(call):
    """The best of three rounds after a warm-up; a slow call is timed once."""
    rounds = []
    for _ in range(4):
        start, calls = time.process_time(), 0
        while (elapsed := time.process_time() - start) < 0.1 or not calls:
            call()
            calls += 1
        rounds.append(elapsed / calls)
        if len(rounds) > 1 and elapsed > 2:
            break
    return min(rounds)


# A child inherits its parent's peak memory, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, end="")
"""


def process(command):
    """CPU seconds, peak megabytes and output of a whole process."""
    printed = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command], cwd=ROOT)
    output, _, usage = printed.decode().rpartition("\n")
    return *map(float, usage.split()), output


@cache
def has_r():
    check = ["Rscript", "-e", "library(BayesFactor)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def r_seconds(expression, data=None, factors=(), result="1"):
    """CPU seconds of an expression on the table `d`, without start-up; and a number from it.

    `result` is evaluated with the expression's value as `out`. Both are None without R.
    """
    if not has_r():
        return None, None
    with tempfile.TemporaryDirectory() as folder:
        script = ["suppressMessages(library(BayesFactor))", "invisible(ttest.tstat(2, 20))"]
        if data is not None:
            data.to_csv(path := Path(folder, "data.csv"), index=False)
            script += [f"d <- read.csv('{path}')", *(f"d${f} <- factor(d${f})" for f in factors)]
        script += [
            f"run <- function() suppressMessages({{ {expression} }})",
            "cpu <- function() sum(proc.time()[1:2])",
            "best <- Inf",
            "for (round in 1:3) { start <- cpu(); calls <- 0",
            "  while (cpu() - start < 0.2) { out <- run(); calls <- calls + 1 }",
            "  best <- min(best, (cpu() - start) / calls); if (best > 2) break }",
            f"cat(best, {result})",
        ]
        Path(folder, "run.R").write_text("\n".join(script))
        return tuple(map(float, process(["Rscript", Path(folder, "run.R")])[2].split()))


def shown(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{float(f'{seconds / size:.3g}'):,g} {unit}"
