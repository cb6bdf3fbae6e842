import csv
import io
import pickle

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.core.errors import InputError
from sim.inputs.settings import TableSettings
from sim.inputs.tables import open_table

EXPECTED = (["7", "é"], [0.5, -1])
STRAY_QUOTES = 'arm\treward\treview\na\t4\t"great start\nb\t2\tmeh\nb\t5\tbest 7"\na\t2\tok\n'


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def saved(content, name="log.txt"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


def read(source, **settings):
    table = open_table(source, ["arm", "reward"], TableSettings(**settings), "world.")
    arm, reward = table.require("arm"), table.require("reward")
    rows = table.read(text=[arm], numbers=[reward])
    keys = rows.text[arm]
    return [keys.names[code] for code in keys.codes], rows.numbers[reward].tolist()


@pytest.mark.parametrize(
    ("content", "name", "settings"),
    [
        ("arm reward\n7 0.5\né -1\n", "a.txt", {}),
        ("  arm   reward \n    7      0.5 \n    é       -1\n", "a.txt", {}),
        ("The reward of each arm\narm,reward\n7,0.5\né,-1\n", "a.csv", {}),
        ("arm::reward::at\n7::0.5::12:30\né::-1::12:31", "a.dat", {}),
        ("arm:token\treward:float\n7\t0.5\né\t-1\n", "a.inter", {}),
        ("0.5\t7\t881250949\n-1\té\t881250950\n", "u1.base", {"columns": "reward,arm"}),
        ("7::0.5\né::-1\n", "a.dat", {"columns": ["arm", "reward"]}),
        ("7;0,5\né;-1\n", "a.csv", {"columns": ["arm", "reward"]}),
        ("arm,reward\n7,0.5\né,-1\n".encode("cp1252"), "a.csv", {"encoding": "cp1252"}),
        ("arm\treward\r\n7\t0.5\r\né\t-1".encode("utf-16"), "a.txt", {"encoding": "utf-16"}),
        ('\ufeff{"arm": "7", "reward": 0.5}\r\n\n{"reward": -1, "arm": "é"}', "a.jsonl", {}),
    ],
)
def test_ordinary_files(save, content, name, settings):
    assert read(save(content, name), **settings) == EXPECTED


def test_frames():
    columns = dict(zip(["arm", "reward"], EXPECTED, strict=True))
    pandas, polars = pd.DataFrame(columns), pl.DataFrame(columns)
    for frame in (
        pandas.set_index("arm"),
        pandas.astype({"arm": "category"}),
        polars,
        polars.cast({"arm": pl.Categorical}),
        polars.cast({"arm": pl.Enum(["é", "7"])}),
    ):
        assert read(frame) == EXPECTED
    with pytest.raises(InputError, match="int cannot be read as a table"):
        read(7)


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "log.xlsx"
    for row in (["Export"], [], ["Arm", "Reward", "Note"], [7, 0.5, "two\nlines"], ["é", -1]):
        book.active.append(row)
    other = book.create_sheet("other")
    book.save(path)
    assert read(path) == EXPECTED
    book.active.append(["a", "good"])
    book.save(path)
    with pytest.raises(InputError, match="line 6: Reward is 'good'"):
        read(path)
    other.append([1])
    book.save(path)
    with pytest.raises(InputError, match="several sheets"):
        read(path)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (STRAY_QUOTES, "a.tsv", "line 2: a quote opens here and closes on line 4"),
        (STRAY_QUOTES.replace("\t", ","), "a.csv", "line 2: a quote opens"),
        ('arm,review,reward\na,"great,4\nb,best 7",5\n', "a.csv", "line 2: a quote opens"),
        ("7,0.5\n8,1\n", "a.csv", "no header, set world.columns"),
        ("arm,reward\né,1\n".encode("cp1252"), "a.csv", "line 2: .* Set world.encoding"),
        ('{"arm": "é", "reward": 1}'.encode("cp1252"), "a.jsonl", "world.encoding"),
        ('{"arm": 1, "reward": 1}\n{"arm": 2}', "a.jsonl", "row 2: reward is blank"),
        (pickle.dumps(["SECRET", 0]), "a.bin", "unsupported format"),
        ('[{"SECRET": 1}]', "a.json", "unsupported format"),
        (b"PK\x03\x04SECRET", "a.xlsx", "not a workbook"),
    ],
)
def test_refusals(save, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(save(content, name))
    assert "SECRET" not in str(refusal.value)


words = st.sampled_from(["good", "well, ", ", ", "\n", '"', " paid 30 for it", "5 stars "])


@settings(max_examples=100)
@given(st.lists(words, max_size=12).map(" so ".join), st.integers(0, 2))
def test_a_quoted_review_of_several_lines_is_one_row(save, review, place):
    rows = [["arm", "reward"], ["7", 0.5], ["é", -1]]
    for row, cell in zip(rows, ["review", f"Oh {review} yes", "meh"], strict=True):
        row.insert(place, cell)
    csv.writer(text := io.StringIO()).writerows(rows)
    assert read(save(text.getvalue())) == EXPECTED


@pytest.mark.parametrize("note", ["x", '"two\nlines"'])
def test_skipped_lines_are_counted(save, note):
    table = open_table(save(f"Title\n\narm,note\n\na,{note}\n,\n \r\nb,y"), ["arm", "note"])
    assert table.read(text=["arm"]).count == 2
    assert table.skipped() == ["Lines skipped: 2 above the header, 3 empty."]
