"""Which files of ``tables/`` and ``figures/`` a run writes, so that `bench.ownership` can be asked before the work."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench import ownership
from bench.reporting.latex import latex_document
from bench.reporting.rows import RunFolder


def _in_the_way(folder: RunFolder, config: Mapping[str, Any]) -> list[Path]:
    """The files that are there under names which a run with this configuration may write."""
    tables = "|".join(map(re.escape, config["tables"] or ["table"]))
    figures = "|".join(config.get("figures", ()))
    patterns = {
        "tables": rf"document\.tex|({tables})(_redrawn)?(_intervals|_gains|_gap|_tests)?\.(tex|md|csv)",
        "figures": rf"(?=\D)({figures})\d*\.(pdf|png)",
    }
    return [
        path
        for name, pattern in patterns.items()
        for path in sorted(folder.path.glob(f"{name}/*"))
        if re.fullmatch(pattern, path.name, re.IGNORECASE)
    ]


def _unlisted_but_ours(folder: RunFolder, config: Mapping[str, Any]) -> list[Path]:
    """A run that was copied without its hidden files has lost its lists. Its ``document.tex`` shows whose it is."""
    document = folder.path / "tables" / "document.tex"
    if ownership.listed(document.parent) or not document.is_file() or not (folder.path / "run.json").exists():
        return []
    opening = latex_document([]).replace(r"\end{document}", r"\begin{table}[tb]").strip()
    if not document.read_text(encoding="utf-8", errors="replace").startswith(opening):
        return []
    return [path for path in _in_the_way(folder, config) if not ownership.listed(path.parent)]


def check_outputs(folder: RunFolder, config: Mapping[str, Any]) -> None:
    """Refuse a folder in which a run with this configuration would replace something that the product did not write."""
    folder.check_writable()
    ours = _unlisted_but_ours(folder, config)
    for path in _in_the_way(folder, config):
        if path not in ours:
            ownership.check(path)


def restore_lists(folder: RunFolder, config: Mapping[str, Any]) -> None:
    for path in _unlisted_but_ours(folder, config):
        ownership.claim(path)
