"""Writes docs/api.md from the docstrings: python -m tests.api_reference"""

import inspect
import re
from functools import cached_property
from typing import TypeAliasType, get_args

import bayesmodels as bm
from tests.designs import ROOT

PATH = ROOT / "docs" / "api.md"
HEADING = "# API reference\n\nMade from the docstrings by `python -m tests.api_reference`."
HEADING += " In the examples, `teeth` is `examples/data/toothgrowth.csv` as a DataFrame."


def _call(name, value):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name not in ("self", "cls", "remainder") and not parameter.name.startswith("_")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _markdown(value):
    """NumPy-style sections become lists."""
    text, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(value.__doc__))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in ("Examples", "References"):
            text += f"\n\n```pycon\n{body}\n```" if title == "Examples" else f"\n\nSources: {body}"
            continue
        body = re.sub(
            r"(?m)^(\S.*?)(?: : (.*))?$",
            lambda m: f"- `{m[1]}`" + (f" ({m[2]})" if m[2] else ""),
            body,
        )
        text += f"\n\n{title}:\n\n" + re.sub(r"([`)])\n    (?=[^a-z])", r"\1: ", body)
    return re.sub(r"(?<!`)``(?!`)", "`", text)


def _members(cls):
    """What the class adds to its documented bases, leaving out overridden hooks."""
    owners = [cls]
    for owner in owners:
        for name, member in vars(owner).items():
            is_property = isinstance(member, property | cached_property)
            inherited = owner is cls and any(hasattr(base, name) for base in cls.__bases__)
            value = member if is_property else getattr(owner, name, None)
            usable = is_property or inspect.isroutine(value)
            if usable and value.__doc__ and not name.startswith("_") and not inherited:
                yield f"#### `{name if is_property else _call(name, value)}`\n\n{_markdown(value)}"


def _entries(prefix, names):
    for name, value in names.items():
        if inspect.ismodule(value):
            yield f"## `{prefix}{name}`\n\n{_markdown(value)}"
            yield from _entries(f"{prefix}{name}.", {n: getattr(value, n) for n in value.__all__})
        elif isinstance(value, TypeAliasType):
            options = ", ".join(f"`{option!r}`" for option in get_args(value.__value__))
            yield f"### `{prefix}{name}`\n\nOne of {options}."
        elif not inspect.isclass(value):
            yield f"### `{_call(prefix + name, value)}`\n\n{_markdown(value)}"
        else:
            made_for_users = (Exception, bm.Comparison, bm.Comparisons, bm.planning.Design)
            bare = issubclass(value, made_for_users) or value in (
                bm.HypothesisTest,
                bm.Prior,
                bm.Hypotheses,
                bm.Model,
                bm.ModelEvidence,
                bm.Resizable,
                bm.Scalable,
                bm.Sequenced,
            )
            title = prefix + name if bare else _call(prefix + name, value)
            yield f"### `{title}`\n\n{_markdown(value)}"
            yield from _members(value)


def render():
    exported = {name: getattr(bm, name) for name in bm.__all__}
    modules = {name: value for name, value in exported.items() if inspect.ismodule(value)}
    parts = [
        HEADING,
        "## `bm`",
        *_entries("bm.", {name: value for name, value in exported.items() if name not in modules}),
        *_entries("bm.", modules),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")
