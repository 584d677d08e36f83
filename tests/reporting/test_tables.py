import csv
import shutil

import pandas as pd
import pytest

from bench.locations import bundled
from bench.reporting.cells import DASH
from bench.reporting.latex import latex_table
from bench.reporting.rows import RunFolder
from bench.reporting.table import build_tables
from bench.reporting.write import write_tables

REFERENCE_RUNS = [rows.parent for rows in sorted(bundled("results").glob("reference/*/samples.csv"))]
AWKWARD = ["a_b 50% R&D", "#1 $x^2$ {~} \\input{x}", "[1] * <b>|", "=SUM(A1)", "'NA", "NA", " x", "Müller σ 脑 ą"]  # noqa: RUF001


@pytest.fixture
def run(tiny, tmp_path):
    """Rows for three methods on two images, and the record of their run."""
    return tiny(steps=1), RunFolder(tmp_path / "run").record()


def cells(table):
    return [["/".join(f.text + "*" * f.rank for f in value.figures) for value in row] for _, row in table.rows]


def test_means_and_ranks_by_hand(run):
    rows, record = run
    rows = rows.assign(psnr=[20, 22, 30, 31, 25, 26.008], ssim=[0.9, 0.9, 0.5, 0.6, 0.8, 0.8])
    (table,) = build_tables(rows, record)
    assert cells(table) == [["21.00/.900*", "30.50*/.550", "25.50**/.800**"]]
    assert r"21.00/\textbf{.900} & \textbf{30.50}/.550 & \underline{25.50}/\underline{.800}" in latex_table(table)
    assert [column[0] for column in table.columns] == ["Classic", "Supervised", "Model Adaptation"]
    assert "2 test images of sample at 24x20; 1 step;" in table.caption
    assert "Steps: 1 of 200 for Bias tuning." in table.details


def test_an_oracle_is_not_ranked_and_a_partial_cell_is_a_dash(run):
    rows, record = run
    rows = rows.assign(psnr=[20, 20, 30, 30, 40, 40], ssim=0.5, oracle=rows.method == "bias_tuning")
    assert [cell.split("/")[0] for cell in cells(build_tables(rows, record)[0])[0]] == ["20.00", "30.00*", "40.00"]
    rows.loc[0, "status"] = "not run"
    assert cells(build_tables(rows, record)[0])[0][0] == DASH


@pytest.mark.parametrize(("column", "value"), [("noise", 0.03), ("dataset", "other"), ("backbone", "other")])
def test_settings_are_never_averaged_together(run, column, value):
    rows, record = run
    (table,) = build_tables(pd.concat([rows.assign(psnr=10), rows.assign(psnr=20, **{column: value})]), record)
    assert table.means.psnr.tolist() == [10] * 3 + [20] * 3
    assert len(table.rows) == 2


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("layout", [{}, {"rows": ["label"], "columns": ["sampling", "level"], "extras": ["gain"]}])
def test_users_text_stays_text(tiny, tmp_path, compile_latex, layout):
    methods = [{"name": "zero_filled", "label": label} for label in AWKWARD]
    rows = tiny(methods=methods, samples=1, tables={"table1": {"caption": "100% & more_"} | layout}, figures=["panel"])
    assert rows.label.tolist() == AWKWARD
    for name in ("samples.csv", "tables/table1.csv"):
        with (tmp_path / "run" / name).open(encoding="utf-8") as file:
            assert not any(field.startswith("=") for line in csv.reader(file) for field in line)
    assert r"\<b\>\|" in (tmp_path / "run/tables/table1.md").read_text(encoding="utf-8")
    page = compile_latex(tmp_path / "run/tables/document.tex")
    assert all(text in page for text in ("50% R&D", "input{x}", "=SUM(A1)", "100% & more", "U+8111"))


@pytest.mark.parametrize("folder", REFERENCE_RUNS, ids=lambda path: path.name)
def test_reference_tables_follow_from_their_rows(tmp_path, compile_latex, folder):
    for name in ("samples.csv", "run.json"):
        shutil.copy(folder / name, tmp_path)
    write_tables(RunFolder(tmp_path))
    ours, committed = ({p.name: p.read_bytes() for p in root.glob("tables/[!.]*")} for root in (tmp_path, folder))
    assert ours == committed
    assert "Mean PSNR" in compile_latex(tmp_path / "tables/document.tex")


def test_published_figures_stand_in_columns_that_say_so(run):
    (ours,), (both,) = build_tables(*run), build_tables(*run, published=True)
    assert "published" not in latex_table(ours).lower()
    assert cells(both)[0][:3] == cells(ours)[0]
    quoted = dict(zip(both.columns[3:], cells(both)[0][3:], strict=True))
    assert len(quoted) == 11
    assert quoted["Published", "SparseMRI (published)"] == "27.42/.69"
    assert quoted["Published", "AdaptNet (published)"] == "33.61/.91"


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_rows_as_a_spreadsheet_saves_them_are_the_same_rows(run, tmp_path, separator):
    file = tmp_path / "run/samples.csv"
    header, *lines = csv.reader(file.read_text().splitlines())
    with file.open("w", newline="") as saved:
        writer = csv.writer(saved, delimiter=separator)
        writer.writerows([[f" {name.title()}" for name in header], lines[0], [""] * len(header), *lines[1:]])
    pd.testing.assert_frame_equal(RunFolder(file.parent).rows(), run[0])


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: "My results\n" + text, "comma-separated"),
        (lambda text: text.replace(",0.25,", ",n/a,", 1), "row 1 has ratio='n/a'"),
        (lambda text: text.replace(",False,", ",,", 1), "row 1 has oracle=''"),
        (lambda text: text.replace("\nsample,", "\nSample,", 1), "row 1 of samples.csv: 'Sample'"),
        (lambda text: text.replace(",0.25,", ",,", 1), "row 1 lacks"),
        (lambda text: text.partition("\n")[0], "no rows"),
    ],
)
def test_edited_rows_that_would_mislead_are_refused(run, cli, tmp_path, edit, said):
    file = tmp_path / "run/samples.csv"
    before, text = cli("tables", "run"), file.read_text()
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert cli("tables", "run") == before
    file.write_text(edit(text))
    status, _, error = cli("tables", "run")
    assert (status, said in error) == (2, True)
