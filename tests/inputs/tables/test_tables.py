import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.core.errors import InputError
from sim.inputs.tables import delimited, open_table

CLEAN = "arm,reward\n7,0.5\n007,-1\nb,2.25\n"
EXPECTED = (["7", "007", "b"], [0.5, -1, 2.25])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's [é] a folder")


def save(folder, content, name="log.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read(path):
    table = open_table(path, ["arm", "reward"])
    arm, reward = table.require("arm"), table.require("reward")
    rows = table.read(text=[arm], numbers=[reward])
    keys = rows.text[arm]
    return [keys.names[code] for code in keys.codes], rows.numbers[reward].tolist()


def read_lists(path):
    return open_table(path, ["arm", "context"]).read(lists=["context"]).lists["context"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Reward\nExported 3 May, by arm,,\n\n" + CLEAN.upper().replace("B", "b"),
        "arm,reward\n7,+.5,\n007,\N{MINUS SIGN}1,\nb,225e-2,\n",
        'arm, reward\n "7" , "0,5"\n"007", -1\nb,"2,25"\n',
        'note,arm,reward\n"two\nlines, ""quoted""",7,0.5\n5" disk,007,-1\n,b,2.25\n',
    ],
)
def test_saved_forms_give_the_clean_result(folder, content):
    assert read(save(folder, content)) == EXPECTED


def test_gzip(folder):
    packed = gzip.compress(CLEAN.encode())
    assert read(save(folder, packed, "log.csv.gz")) == EXPECTED
    with pytest.raises(InputError, match="cannot be read"):
        read(save(folder, packed[:-12], "log.csv.gz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("arm,reward\n\n", "no rows"),
        ("arm,score\na,1\n", "no 'reward' column. Its columns are 'arm', 'score'"),
        ("arm,reward,reward\na,1,2\n", "more than one reward column"),
        ("Title\n\n" + CLEAN + "\n,\nc,good\n", "line 9: reward is 'good'"),
        (CLEAN + "c,\n", "line 5: reward is blank"),
        (CLEAN + " ,1\n", "line 5: arm is blank"),
        (CLEAN + "c,1e999\n", "line 5: reward is infinite"),
        (CLEAN + "c,1,5\n", "line 5: expected 2 fields"),
        (CLEAN + "c", "line 5: expected 2 fields"),
        (CLEAN + 'c,"1', "line 5: a quote"),
        (CLEAN + 'c,"1,5"\n', "line 5: reward mixes points and commas"),
        ('arm,reward\na,12\nb,"1,234"\n', "line 3: .* decimals or thousands"),
        ("arm;reward\na;12\nb;1.234\n", "line 3: .* decimals or thousands"),
        ("arm,reward,note\na,1,\n,,Total\n", "line 3: arm is blank"),
        ('arm,reward,note\na,1,"oops\nb,2,x\n', "line 2: a quote"),
        ('arm,reward,note\na,1,"oops\nb,2,"again\nc,3,\n', "line 2: a quote"),
        ('arm,reward,note\na,1,"x\ny"\nb,?,\n', "line 4: reward is '\\?'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ((CLEAN + "a,1\n" * 200 + "é,1\n").encode("cp1252"), "line 205: this is not UTF-8"),
        (b"PK\x03\x04\0\0...", "unsupported format"),
        (b"PAR1 and then nothing", "damaged Parquet"),
    ],
)
def test_broken_files_name_the_cause(folder, content, message):
    with pytest.raises(InputError, match=message):
        read(save(folder, content))


def test_one_clear_decimal_comma_settles_the_column(folder):
    assert read(save(folder, "arm;reward\na;1,234\nb;0,500\n"))[1] == [1.234, 0.5]


@pytest.mark.parametrize("cell", ["[0.5, -2]", "[0.5,-2]", "[ 0.5 -2. ]", "{0.5,-2}", "0.5 -2"])
def test_lists_in_text(folder, cell):
    path = save(folder, f'arm,context\na,"[1, 2]"\nb,"{cell}"\n')
    assert read_lists(path).tolist() == [[1, 2], [0.5, -2]]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1, 2, 3]", "has 3 values where the first row has 2"),
        ("[]", "is blank"),
        ("[1, x]", "value 2 is 'x'"),
        ("[nan, 1]", "value 1 is blank or NaN"),
        ("[1, 2", "has no closing bracket"),
        ("[0,5, 1,5]", "seems to use decimal commas"),
    ],
)
def test_broken_lists(folder, cell, message):
    with pytest.raises(InputError, match=f"line 3: context {message}"):
        read_lists(save(folder, f'arm,context\na,"[1, 2]"\nb,"{cell}"\n'))


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float64()), pa.large_list(pa.float32()), pa.list_(pa.int64(), 2)]
)
def test_parquet(folder, kind):
    columns = {"Arm": [7, 8, 7], "REWARD": [1, 2, 3], "context": pa.array([[1, 2]] * 3, kind)}
    pq.write_table(pa.table(columns), path := folder / "log.parquet", row_group_size=2)
    assert read(path) == (["7", "8", "7"], [1, 2, 3])
    assert np.array_equal(read_lists(path), [[1, 2]] * 3)


@pytest.mark.parametrize(
    ("arm", "reward", "message"),
    [
        (["a", None], [1, 2], "row 2: arm is blank"),
        ([1.0, float("nan")], [1, 2], "row 2: arm is blank"),
        (["a", "b"], [1, None], "row 2: reward is blank"),
        (["a", "b"], [[1], [2]], "reward holds list"),
    ],
)
def test_broken_parquet(folder, arm, reward, message):
    pq.write_table(pa.table({"arm": arm, "reward": reward}), folder / "log.parquet")
    with pytest.raises(InputError, match=message):
        read(folder / "log.parquet")


ids = st.text('07é字 ,;"\n\t', min_size=1, max_size=5).map(str.strip).filter(bool)
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    rows=st.lists(st.tuples(ids, finite), max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
    block=st.sampled_from([1, 30, 1000]),
)
def test_what_was_written_is_read(folder, rows, delimiter, ending, quoting, mark, block):
    rows = [*rows, ("a", 0.5)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([["A title"], [], ["Reward", "other", "ARM"]])
    for arm, reward in rows:
        writer.writerows([[repr(reward).replace(".", mark), "x", arm], ["", "", ""]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        assert list(zip(*read(save(folder, text.getvalue())), strict=True)) == rows


def outcome(path):
    try:
        return read(path)
    except InputError as error:
        return str(error)


pieces = st.sampled_from(["a,1,x\n", "b,2,", *'1a,,""\n\r .\t\0\xa0\x1c\ufeff'])


@settings(max_examples=400)
@given(st.lists(pieces, max_size=12).map("".join))
def test_fast_and_careful_parsers_agree_on_any_text(folder, body):
    path = save(folder, "arm,reward,note\n" + body)
    fast = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited.Delimited, "_parse_regular", lambda *_: None)
        assert outcome(path) == fast


@given(st.binary(max_size=60), st.sampled_from([b"", b"PAR1", CLEAN.encode()]))
def test_any_bytes_give_rows_or_a_message_that_names_the_file(folder, noise, start):
    result = outcome(save(folder, start + noise))
    assert "log.csv" in result if isinstance(result, str) else result[1][:3] == EXPECTED[1]
