"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bench

PAGE = Path(__file__).with_name("api.md")
HEAD = """# Python API

This page is made from the docstrings. Images are float32 tensors of shape (B, channels, H, W) unless it says otherwise.
Bad input raises [`bench.UsageError`](#benchusageerror).
"""
# Each section's names under `bench`, and after a class's name the members to show.
SECTIONS = {
    "Whole jobs": ["run", "tune", "reconstruct"],
    "Adapting a network": [
        "load_model",
        "load_backbone",
        "get_method",
        "Method adapt",
        "Result",
        "State save load",
        "Engine",
    ],
    "Scans": [
        "make_mask",
        "MRI",
        "CoilMRI",
        "SENSE",
        "CT",
        "Physics measure start misfit gradient make_consistent project_null noise_like recorrupt hold_out flipped",
    ],
    "Images and scores": [
        "data.datasets.open_dataset",
        "data.datasets.Dataset samples image",
        "metrics.psnr",
        "metrics.ssim",
    ],
    "Writing a method": [
        "register",
        "BatchedMethod solve",
        "FittedMethod network learn answer pieces fit apply",
        "Recorrupted",
        "Trained",
        "Problem copy frozen per_slice fit average",
        "losses",
        "Streams normal poisson signs",
        "EarlyStop offer restore",
        "testing.check_method",
        "testing.example",
    ],
}
HANDED_OVER = ("State", "Problem", "data.datasets.Dataset")  # classes that a user gets, and never constructs
OTHERS = "Building blocks"  # every public name that no section above has


def call(name: str, function: Any) -> str:
    """How it is called, without the annotations. A default that is a function or a class is shortened."""
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])
    text = re.sub(r"<function .+? at 0x\w+>", "...", str(bare))
    text = re.sub(r"<class '[\w.]*?(\w+)'>", r"\1", text)
    return f"`{name}{text}`"


def prose(thing: Any) -> str:
    """Its docstring as Markdown: the entries under ``Args`` and the like become a list, and pages become links."""
    if not thing.__doc__:
        raise ValueError(f"{thing.__qualname__} needs a docstring")
    text = inspect.cleandoc(thing.__doc__).replace("``", "`")
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"\n {8}", " ", text)
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)


def entry(line: str) -> Iterator[str]:
    """The paragraphs on one line of a section."""
    name, *members = line.split()
    thing = pkgutil.resolve_name(f"bench.{name}" if "." in name else f"bench:{name}")
    yield f"### bench.{name}"
    if inspect.ismodule(thing):
        yield prose(thing)
        yield "\n".join(_summaries(thing))
    elif inspect.isfunction(thing) or inspect.isclass(thing):
        if inspect.isfunction(thing) or ("__init__" in vars(thing) and name not in HANDED_OVER):
            yield call(thing.__name__, thing)
        yield prose(thing)
    else:
        yield f"The type `{thing}`."
    for member in members:
        yield f"**{call('.' + member, getattr(thing, member))}**"
        yield prose(getattr(thing, member))


def _summaries(module: Any) -> Iterator[str]:
    """A list item for each documented function and class that the module itself defines."""
    for name, thing in vars(module).items():
        if getattr(thing, "__module__", None) == module.__name__ and not name.startswith("_") and thing.__doc__:
            yield f"- {call(name, thing)}: {' '.join(prose(thing).split())}"


def page() -> str:
    placed = {line.split()[0] for lines in SECTIONS.values() for line in lines}
    sections = SECTIONS | {OTHERS: [name for name in bench.__all__ if name not in placed]}
    paragraphs = [HEAD.strip()]
    for title, lines in sections.items():
        paragraphs += [f"## {title}", *(paragraph for line in lines for paragraph in entry(line))]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
