"""How settings read in a table or a figure."""

from collections.abc import Iterable
from fractions import Fraction

import pandas as pd

HEADINGS = {
    "dataset": "Data",
    "subject": "Subject",
    "size": "Size",
    "sampling": "Sampling",
    "level": "Level",
    "noise": "Noise",
    "backbone": "Backbone",
    "label": "Method",
}
MASKS = {
    "gaussian": "Gaussian",
    "radial": "Radial",
    "poisson": "Poisson",
    "uniform": "Uniform",
    "equispaced": "Equispaced",
    "random_lines": "Random lines",
    "regular": "Regular",
    "variable_density": "Variable density",
    "lines_4": "Lines 1/4",
    "points_6": "Points 1/6",
    "points_3": "Points 1/3",
    "own": "The file's own",
}


def counted(count: int, noun: str) -> str:
    """Such as ``1 image`` or ``3 images``."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def in_words(names: Iterable[str], last: str = "and") -> str:
    """Such as ``a, b and c``. Names that hold a comma are quoted."""
    shown = [f"“{name}”" if "," in name.partition("(")[0] else name for name in names]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def span(counts: Iterable[int]) -> str:
    """Such as ``4 to 8``."""
    rising = sorted(counts)
    return f"{rising[0]} to {rising[-1]}"


def _ratios(values: pd.Series) -> dict[float, str]:
    """``1/4`` where every ratio is such a fraction, as in AdaptNet's tables; else percentages."""
    fractions = {value: Fraction(value).limit_denominator(32) for value in values.dropna().unique()}
    units = all(fraction.numerator == 1 and abs(fraction - value) < 1e-6 for value, fraction in fractions.items())
    return {value: str(fraction) if units else f"{100 * value:.6g}%" for value, fraction in fractions.items()}


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """``rows`` with each `Dimension` as text."""
    ct = rows.views.notna()
    noise = rows.noise.map({value: f"{value:g}" for value in rows.noise.unique()}).astype("str")
    coils = (", " + rows.coils.astype("str") + " coils").where(rows.coils.notna(), "")
    return rows.assign(
        sampling=(rows["mask"].replace(MASKS) + coils).where(~ct, "CT, " + rows.views.astype("str") + " views"),
        level=rows.ratio.map(_ratios(rows.ratio)).astype("str").where(~ct, "I0 = " + noise),
        noise=noise,
    )


def headings(rows: pd.DataFrame) -> dict[str, str]:
    if rows.views.isna().all():
        return HEADINGS | {"sampling": "Mask", "level": "Ratio"}
    return HEADINGS | {"level": "Dose"} if rows.views.notna().all() else HEADINGS
