"""Tables as booktabs LaTeX that plain pdflatex compiles, whatever their names hold."""

import unicodedata
from dataclasses import replace

from bench.reporting.cells import DASH, Heading, Table, Value

ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a line break these would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": "{}`", '"': "''"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", DASH: "--", "—": "---"},
    **{"“": "``", "”": "''"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "≈": r"$\approx$"},
    **{"×": r"$\times$", "±": r"$\pm$", "°": r"$^\circ$", "µ": r"$\mu$"},  # noqa: RUF001
}
ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")
MOST_ROWS = 45  # of a float, which cannot break across pages
GREEK = "αβγδεζηθικλμνξπρστυφχψω"


def _escape_one(character: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in ESCAPES:
        return ESCAPES[character]
    if character.isspace():
        return " "
    if character in GREEK:
        return "$\\" + unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda") + "$"
    known = base.isascii() and base.isprintable() and ord(character) < 0x180 and ACCENTS.issuperset(marks)
    return character if known or character in "ßæÆøØœŒłŁ" else f"U+{ord(character):04X}"


def escape(text: str) -> str:
    """Text stays text. A character that LaTeX's default fonts lack is printed as its code point."""
    return "".join(map(_escape_one, unicodedata.normalize("NFC", text)))


def _value(value: Value) -> str:
    styles = ("{}", r"\textbf{{{}}}", r"\underline{{{}}}")
    return "/".join(styles[figure.rank].format(escape(figure.text)) for figure in value.figures) + escape(value.mark)


def _spanning(spans: list[tuple[str, int]], offset: int) -> list[str]:
    cells, rules, at = [""] * offset, [], offset
    for heading, width in spans:
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(heading)}}}")
        if heading:
            rules.append(rf"\cmidrule(lr){{{at + 1}-{at + width}}}")
        at += width
    return [" & ".join(cells) + r" \\", " ".join(rules)]


def _notes(notes: list[str]) -> list[str]:
    if not notes:
        return []
    return [r"\smallskip{\footnotesize\raggedright", *(rf"{escape(note)}\par" for note in notes), "}"]


def latex_table(table: Table) -> str:
    """A ``table`` environment; it needs the packages booktabs and graphicx. A long table goes on in further ones."""
    if len(table.rows) > MOST_ROWS:
        start = replace(table, rows=table.rows[:MOST_ROWS], notes=(), details=())
        rest = replace(table, name=f"{table.name}+", rows=table.rows[MOST_ROWS:], caption="Continued.")
        return latex_table(start) + latex_table(rest)
    lines = [line for spans in table.spans[:-1] for line in _spanning(spans, len(table.stub))]
    lines.append(" & ".join(map(escape, [*table.stub, *(column[-1] for column in table.columns)])) + r" \\")
    previous: Heading = ()
    for stub, values in table.rows:
        if not previous or (len(stub) > 1 and stub[0] != previous[0]):
            lines.append(r"\midrule")
        shown = ["" if stub[: i + 1] == previous[: i + 1] else escape(name) for i, name in enumerate(stub)]
        lines.append(" & ".join([*shown, *map(_value, values)]) + r" \\")
        previous = stub
    legend = r" \textbf{Best} and \underline{second best}." if table.ranked else ""
    return "\n".join(
        [
            r"\begin{table}[tb]",
            r"\centering",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(table.stub)}{'c' * len(table.columns)}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{escape(table.caption)}{legend}}}",
            rf"\label{{tab:{table.name}}}",
            *_notes(table.all_notes),
            "\\end{table}\n",
        ]
    )


def latex_document(tables: list[Table]) -> str:
    """All tables on pages of their own."""
    preamble = "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{booktabs,graphicx}\n"
    return (
        preamble
        + "\\begin{document}\n"
        + "".join(latex_table(table) + "\\clearpage\n" for table in tables)
        + "\\end{document}\n"
    )
