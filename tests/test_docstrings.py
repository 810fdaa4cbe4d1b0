"""Every public class and function has an example, and every example gives what it shows."""

import doctest
import importlib
import inspect
import pkgutil
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytest

import bayesmodels as bm
from tests.designs import load


def public(module):
    for value in (getattr(module, name) for name in module.__all__):
        if inspect.ismodule(value):
            yield from public(value)
        elif inspect.isclass(value) or inspect.isfunction(value):
            yield value


def examples():
    for found in pkgutil.walk_packages(bm.__path__, "bayesmodels."):
        if not found.name.endswith("__main__"):
            tests = doctest.DocTestFinder().find(importlib.import_module(found.name))
            yield from (test for test in tests if test.examples)


def test_every_public_name_has_an_example():
    assert [value.__qualname__ for value in public(bm) if ">>>" not in value.__doc__] == []


@pytest.mark.parametrize("example", list(examples()), ids=lambda test: test.name)
def test_examples_give_what_they_show(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    teeth = load("toothgrowth")
    example.globs = {"bm": bm, "np": np, "pm": pm, "teeth": teeth, "dataclass": dataclass}
    example.globs["__name__"], report = __name__, []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert not runner.run(example, out=report.append).failed, "".join(report)
