"""`bench report`: the verdicts, tables, figures and provenance of one or more runs as one offline HTML page."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bench import ownership
from bench.errors import UsageError
from bench.reporting.cells import Table
from bench.reporting.claims import read_claims
from bench.reporting.claims_figure import claims_png
from bench.reporting.figures import DPI, draw_figures, figure_style
from bench.reporting.rows import RunFolder, computed_by
from bench.reporting.shared import SharedRun
from bench.reporting.table import build_tables
from bench.reporting.verdicts import PROTOCOLS, RULES, UNMEASURED, evidence, evidence_table, verdicts_table
from bench.reporting.write import csv_text, markdown_table

FIGURES = {
    "averaged": "PSNR against the number of measurements averaged.",
    "cost": "Mean gain over the frozen model against seconds, with 95 % intervals.",
    "curves": "PSNR of the current estimate at each step.",
    "panel": "Reconstructions, a zoom, and the error on a common scale.",
}
# What tells each file from a user's own of that name, where no list does.
MARKS = {
    "report.html": b": tta-recon-bench report</title>",
    "verdicts.md": b"| One measurement ",
    "evidence.csv": b"claim,protocol,run,",
}


def _runs(folder: Path) -> list[RunFolder]:
    records = list(folder.glob("run.json")) or sorted(folder.glob("*/run.json"))
    if not records:
        raise UsageError(f"{folder} is not the folder of a run, and holds none")
    return [SharedRun(record.parent) for record in records]


def _picture(name: str, figure: Figure) -> dict[str, Any]:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=DPI)
    return {
        "caption": FIGURES[name.rstrip("0123456789")],
        "png": base64.b64encode(content.getvalue()).decode(),
        "width": round(100 * figure.get_figwidth()),
    }


def _section(run: RunFolder) -> dict[str, Any]:
    record, rows = run.record(), run.rows()
    sources = computed_by(record)
    kinds = {"averaged", "curves", "panel", *record["config"].get("figures", ())}
    with figure_style():
        pictures = [_picture(name, figure) for name, figure in draw_figures(run, kinds).items()]
    return {
        "name": run.path.resolve().name,
        "record": record,
        "sources": sources,
        "versions": list(dict.fromkeys(", ".join(map(" ".join, each["versions"].items())) for each in sources)),
        "unfinished": int((rows.status != "ok").sum()),
        "rows": len(rows),
        "tables": build_tables(rows, record),
        "pictures": pictures,
    }


def write_report(folder: Path, claims_file: Path | None = None) -> Table:
    """Write ``report.html``, ``verdicts.md`` and ``evidence.csv`` into ``folder``, and return the verdicts."""
    runs, claims = _runs(folder), read_claims(claims_file)
    for name, mark in MARKS.items():
        ownership.check(folder / name, mark)
    ownership.check(folder / "claims.png")
    found = evidence(claims, runs)
    verdicts = verdicts_table(claims, found)
    forest = claims_png(verdicts)
    measured = set(found.claim[found.verdict != UNMEASURED])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("page.html").render(
        title=folder.resolve().name,
        verdicts=verdicts,
        rules=RULES,
        protocols=PROTOCOLS,
        forest=base64.b64encode(forest).decode(),
        evidence={name: evidence_table(name, claim, found) for name, claim in claims.items() if name in measured},
        sections=[_section(run) for run in runs],
    )
    texts = {"report.html": page, "verdicts.md": markdown_table(verdicts), "evidence.csv": csv_text(found)}
    for name, text in texts.items():
        ownership.write_text(folder / name, text, MARKS[name])
    with ownership.writing(folder / "claims.png") as temporary:
        temporary.write_bytes(forest)
    return verdicts
