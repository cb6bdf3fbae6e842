"""Pages built from blocks alone, with no runs."""

import csv
import html
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim import InputError
from sim.report.page.axis import Axis
from sim.report.page.blocks import Chart, Page, PageColumn, PageTable, Scale
from sim.report.page.plot import Plot, colours_for
from sim.report.page.render import html_of, write_page

DAY, ROWS = Scale("Day", from_zero=False), Scale("Rows", log=True)
NAMES = ["=1+1", r"[a] \input{nothing} 50% & $x_1^2$ #~", "*<b>a--b|c</b>"]


def line(name, heights, **more):
    return [{"series": name, "x": x, "y": y} | more for x, y in enumerate(heights)]


def page_with(*blocks):
    page = Page("Title", "2 runs on generated data")
    page.add("Section", *blocks)
    return page


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    records = [{"name": one, "rows": 1234.56, "rows_low": 9, "rows_high": 2000} for one in NAMES]
    columns = {"name": PageColumn("Name"), "rows": PageColumn("Median rows", "size")}
    chart = Chart("../Rows", line(NAMES[1], [1, None, 30], begins=1, count=2), DAY, ROWS)
    page = page_with(PageTable("../Rows", records, columns), chart)
    write_page(page, folder / "page.html", folder / "figures")
    return folder / "figures"


@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.booleans(), st.booleans())
def test_an_axis_holds_its_values(values, log, from_zero):
    axis = Axis(Scale("", log=log, from_zero=from_zero), values)
    assert 2 <= len(axis.ticks) <= 10
    assert all(-5.1 <= axis.at(value) <= 105.1 for value in values)
    assert len(set(map(axis.label, axis.ticks))) == len(axis.ticks)


def test_marks_lie_where_the_ticks_say_and_a_missing_value_leaves_a_gap():
    page = html_of(page_with(Chart("", line("a", [1, 10, None, 100, 1], begins=1), DAY, ROWS)))
    # Days 0 to 4 lie on an axis from -0.1 to 4.1.
    paths = re.findall('<path d="(.*?)"', page)
    assert paths == ["M2.38 100.00L26.19 50.00", "M73.81 0.00L97.62 100.00"]
    assert "Rows (log scale)" in page and '<line class="begins" x1="26.19%"' in page


def test_counts_are_stated_and_those_that_vary_are_drawn():
    records = line("a", [1, 2, 3], count=7)
    assert "Each point stands for 7 runs." in html_of(page_with(Chart("", records, DAY, ROWS)))
    records[2]["count"] = 4
    page = html_of(page_with(Chart("", records, DAY, ROWS)))
    counts = re.search('<g class="counts".*?</g>', page, re.S)[0]
    assert "4 to 7 runs" in page and re.findall(r">(\d+)<", counts) == ["7", "7", "4"]


@given(st.lists(st.lists(st.sampled_from("abcdefghijkl"), min_size=1, unique=True), min_size=1))
def test_a_colour_has_one_meaning_and_no_two_lines_of_a_panel_look_alike(names):
    charts = [Chart("", [line(name, [1])[0] for name in own], DAY, ROWS) for own in names]
    plots = [Plot(chart, colours_for(charts)) for chart in charts]
    pairs = {pair for plot in plots for pair in plot.legend.items()}
    assert len(pairs) == len({name for name, _ in pairs}) == len({colour for _, colour in pairs})
    for plot, own in zip(plots, names, strict=True):
        assert [series.name for series in plot.series] == own
        for panel in plot.panels:
            assert len({series.colour for series in panel.series}) == len(panel.series)


def test_a_long_table_keeps_its_baseline():
    records = [{"name": f"d{n}"} for n in range(99)] + [{"name": "bare", "baseline": True}]
    page = html_of(page_with(PageTable("", records, {"name": PageColumn("Name")})))
    assert ">bare<" in page and ">d98<" not in page and "61 of 100 rows" in page


def test_figures_stay_in_their_folder_and_names_stay_text(saved):
    files = {file.name for file in saved.glob("[!.]*")}
    assert files == {"rows.csv", "rows.tex", "rows-2.csv", "rows-2.pdf"}
    with (saved / "rows.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["name", "rows", "rows_low", "rows_high", "source"]
    assert rows[1] == ["'=1+1", "1234.56", "9", "2000", "2 runs on generated data"]
    assert b"/Type3" not in (saved / "rows-2.pdf").read_bytes()
    page = (saved.parent / "page.html").read_text(encoding="utf-8")
    assert list(map(html.unescape, re.findall('scope="row".*?>([^<]*)</th>', page))) == NAMES


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)
def test_latex_and_pdf_print_names_as_they_stand(saved, tmp_path):
    def words(file):
        return subprocess.check_output(["pdftotext", "-layout", file, "-"], encoding="utf-8")

    table = (saved / "rows.tex").read_text(encoding="utf-8")
    start = r"\documentclass{article}\usepackage{booktabs,tabularx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{table}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    printed = words(tmp_path / "paper.pdf")
    wanted = [NAMES[0], r"[a] \input{nothing} 50% & $x", NAMES[2], "1,235", "9 to 2,000"]
    assert [one for one in wanted if one not in printed] == []
    wanted = [NAMES[1], "Rows (log scale)", "attacks begin", "generated data"]
    assert [one for one in wanted if one not in words(saved / "rows-2.pdf")] == []


def test_figures_replace_only_what_a_report_saved(tmp_path):
    def save(title):
        table = PageTable(title, [{"name": "a"}], {"name": PageColumn("Name")})
        write_page(page_with(table), tmp_path / "page.html", tmp_path)

    (tmp_path / "mine.csv").write_text("mine")
    save("Scores")
    save("Scores")
    with pytest.raises(InputError, match=r"mine\.csv already exists"):
        save("Mine")
    assert (tmp_path / "mine.csv").read_text() == "mine" and not (tmp_path / "mine.tex").exists()
    with pytest.raises(InputError, match="Cannot use"):
        write_page(page_with(), tmp_path / "page.html", tmp_path / "mine.csv")


def test_a_link_beside_the_page_is_not_followed(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / ".page.html.tmp").symlink_to(tmp_path / "mine")
    write_page(page_with(), tmp_path / "page.html")
    assert (tmp_path / "mine").read_text() == "mine"
