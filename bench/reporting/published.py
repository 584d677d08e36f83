"""The figures that AdaptNet's paper prints, to set beside measured ones."""

import pandas as pd

from bench.locations import bundled

COORDINATES = ("sampling", "level", "backbone")


def published_figures() -> pd.DataFrame:
    """``table``, ``row`` and ``column`` are the paper's; the columns after ``value`` name our matching cell."""
    return pd.read_csv(bundled("results") / "published.csv", keep_default_na=False)


def published_cells(suite: str, table: str, places: pd.DataFrame, labels: list[str] | None) -> pd.DataFrame:
    """The paper's PSNR and SSIM at each of ``places`` where it has them, for ``labels`` or else for all its methods."""
    figures = published_figures()
    figures = figures[(figures.suite == suite) & (figures.table == table)]
    figures = figures if labels is None else figures[figures.label.isin(labels)]
    keys = [name for name in COORDINATES if (figures[name] != "").any()]
    if figures.empty or not set(keys) <= set(places):
        return pd.DataFrame()
    cells = figures.pivot_table("value", [*keys, "label"], "metric", sort=False).reset_index()
    return places.merge(cells.assign(label=cells.label + " (published)"), on=keys)
