"""A table as LaTeX, for a document that loads booktabs and tabularx."""

from textwrap import wrap

from sim.report.page.blocks import PageTable
from sim.report.tables import printable

# [ and * would be read as arguments of the \\ before them, and - ` ' , as halves of ligatures.
ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {
        "_": r"\_\allowbreak{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": r"\textendash{}",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    }
)
HEADING_WIDTH = 9


def escaped(words: str) -> str:
    r"""Text that LaTeX prints as it stands.

    >>> print(escaped(r"50% \input{x}"))
    50\% \textbackslash{}input\{x\}
    """
    return printable(words).translate(ESCAPES).replace("--", "-{}-{}")


def latex_table(table: PageTable, source: str) -> str:
    columns = table.columns.values()
    layout = "".join("r" if one.style else r">{\raggedright\arraybackslash}X" for one in columns)
    headings = [
        _stacked([escaped(line) for line in wrap(one.title, HEADING_WIDTH, break_long_words=False)])
        if one.style
        else escaped(one.title)
        for one in columns
    ]
    rows = [
        [
            _stacked([escaped(one.value), rf"\tiny {escaped(one.interval)}"])
            if one.interval
            else escaped(one.value)
            for _, one in table.cells(record)
        ]
        for record in table.records
    ]
    ranged = any(one.interval for record in table.records for _, one in table.cells(record))
    intervals = "Small figures are 95% intervals." * ranged
    caption = " ".join(filter(None, [f"{table.title}.", table.note, intervals, f"{source}."]))
    lines = [
        r"% Needs \usepackage{booktabs,tabularx}",
        r"\begin{table}",
        rf"\caption{{{escaped(caption)}}}",
        r"\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabularx}}{{\linewidth}}{{{layout}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\ \addlinespace[2pt]" for row in rows),
        r"\bottomrule",
        r"\end{tabularx}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _stacked(lines: list[str]) -> str:
    return r"\begin{tabular}[t]{@{}r@{}}" + r"\\[-2pt]".join(lines) + r"\end{tabular}"
