"""Tables become labelled tensors, as pandas' groupby says they should."""

import gzip
import io
import subprocess
import sys
import warnings
from datetime import date, datetime
from importlib.util import find_spec

import numpy as np
import pytest

import sparsel
from support import require, tiny_chunks

pytestmark = pytest.mark.filterwarnings("error::sparsel.SparselWarning")
CLEAN = "user,movie,stars\nbo,up,4.5\nann,up,3\nann,it,1\n"
CELLS = {("ann", "it"): 1, ("ann", "up"): 3, ("bo", "up"): 4.5}
RATED = {"columns": "user,movie", "value": "stars"}


@pytest.fixture(autouse=True)
def pa():
    require(find_spec("pyarrow"), "needs pyarrow")
    import pyarrow.feather
    import pyarrow.parquet

    return pyarrow


@pytest.fixture
def pd():
    require(find_spec("pandas"), "needs pandas")
    import pandas

    return pandas


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return sparsel.read(path, **options)

    return read


def labels_of(tensor):
    found = (tensor.labels(at) for at in range(tensor.rank))
    return [None if each is None else each.tolist() for each in found]


def cells(tensor):
    coords, values = tensor.to_coo()
    keys = [
        column if labels is None else [labels[at] for at in column]
        for column, labels in zip(coords.tolist(), labels_of(tensor), strict=True)
    ]
    return dict(zip(zip(*keys, strict=True), values.tolist(), strict=True))


def refusal(read, *arguments, **options):
    with pytest.raises(sparsel.DataError) as caught:
        read(*arguments, **options)
    return caught.value


def save(pa, frame, path):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    if path.suffix == ".parquet":
        pa.parquet.write_table(table, path, row_group_size=700)
    elif path.suffix in (".arrow", ".arrows"):
        new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
        with new(str(path), table.schema) as writer:
            writer.write_table(table, 700)
    else:
        frame.to_csv(path, sep="\t" if ".tsv" in path.name else ",", index=False)


def random_frame(pd, rows=3000):
    rng = np.random.default_rng(0)
    stems = ["", "a", "é", 'say "hi"', "two\nlines", "a long prefix, shared by many ", "NA", "a "]
    return pd.DataFrame(
        {
            "user": [f"{stems[at % 8]}{at // 8}" for at in rng.integers(0, 2400, rows)],
            "item": rng.integers(-20, 20, rows),
            "time": pd.to_datetime(rng.integers(-(10**7), 10**7, rows), unit="s"),
            "stars": rng.integers(1, 10, rows) / 2,
        }
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet", "arrow", "arrows"])
def test_every_format_agrees_with_groupby(suffix, pa, pd, tmp_path):
    frame, path = random_frame(pd), tmp_path / f"t.{suffix}"
    frame = pd.concat([frame, frame[::7]])
    save(pa, frame, path)
    mondays = frame.time.dt.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d")
    groups = frame.groupby(["user", "item", mondays])
    columns = ["user", "item", "time:week"]
    with pytest.warns(sparsel.SparselWarning, match="duplicate entries summed"):
        summed = sparsel.read(path, "csf", columns=columns, value="stars")
    assert cells(summed) == groups.stars.sum().to_dict()
    assert summed.names == ("user", "item", "time")
    assert labels_of(summed)[:2] == [sorted(set(frame.user)), sorted(set(frame.item))]
    with tiny_chunks(size=500, memory="1M"):
        counted = sparsel.read(path, columns=columns)
    assert counted.dtype == "i64"
    assert cells(counted) == groups.size().to_dict()


@pytest.mark.parametrize("library", ["pandas", "polars", "duckdb", "pyarrow"])
def test_from_table_takes_each_library(library, pa, pd):
    require(find_spec(library), f"needs {library}")
    frame = random_frame(pd, 300).astype({"user": "category"})[:200]
    table = pa.Table.from_pandas(frame)
    if library == "pandas":
        table = frame.assign(unused=[1, "mixed"] * 100)
    elif library != "pyarrow":
        table = __import__(library).from_arrow(table)
    tensor = sparsel.from_table(table, ["user", "time:year"])
    groups = frame.groupby(["user", frame.time.dt.strftime("%Y")], observed=True)
    assert cells(tensor) == groups.size().to_dict()
    assert labels_of(tensor)[0] == sorted(set(frame.user))


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": 'Ratings, "by user"\nuser,2020,\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": '"user","movie","stars"\n"bo","up","4.5"\n"ann","up",3\n"ann",it," +1 "\n',
    "spaced header": CLEAN.replace("user,movie,", " user , movie, "),
    "row names": 'user,movie,stars\n"1",bo,up,4.5\n"2",ann,up,3\n"3",ann,it,1\n',
    "trailing commas": "user,movie,stars\nbo,up,4.5,\nann,up,3,\nann,it,1,\n",
    "compressed": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_result(form, read):
    assert cells(read(SAVED[form], **RATED)) == CELLS
    with tiny_chunks(size=1):
        assert cells(read(SAVED[form], **RATED)) == CELLS


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (",up,1", "the key in column 'user' is missing"),
        ("cy,up,", "the value in column 'stars' is missing"),
        ("cy,up,NA", "--skip-missing"),
        ('cy,up,"1,5"', "decimal comma"),
        ("cy,up,1,5", "decimal comma"),
        ("cy,up", "3 cells expected but 2 found"),
        ("cy,up,1e999", "does not fit f64"),
        ("cy,up,0x10", "is not a number"),
        ("user,movie,stars", "header seems to be repeated"),
        ('"cy,up,1', "starts with a quote"),
        ("c\udce9,up,1", "not UTF-8"),
        ("c\udce9,up", "3 cells expected"),
    ],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_a_bad_row_is_refused_with_its_line(row, said, size, read):
    text = f'Title\r\n{CLEAN}\n \n"two\nlines",up,1\n{row}\n,,x\n'.encode(errors="surrogateescape")
    with tiny_chunks(size=size):
        error = refusal(read, text, **RATED)
    assert error.line == 10
    assert said in str(error)


def test_a_decimal_comma_in_every_row_is_not_taken_for_row_names(read):
    assert refusal(read, "user,movie,stars\nbo,up,4,5\nann,up,3,0\n", **RATED).line == 2


def test_bare_quotes_in_a_tsv_are_text(read):
    keys = ['"Weird Al" Y', '5" disk', '"open', 'shut"']
    text = "".join(f"{key}\tx\n" for key in [*keys, '"quoted ""well"""'])
    for size in 1, 1000:
        with tiny_chunks(size=size):
            tensor = read(text, "t.tsv", columns=[0, 1], header=False)
        assert labels_of(tensor)[0] == sorted([*keys, 'quoted "well"'])


@pytest.mark.parametrize(
    "labels",
    [
        [-10, -2, 0, 9, 10],
        ["007", "10", "9"],
        ["-0", "1"],
        ["0x10", "2"],
        ["NA", "a", "a b", "nan", "é"],
        [str(number) for number in (-(10**20), -9, 9, 10, 10**20)],
    ],
)
def test_labels_are_numbers_only_if_all_are_plain_integers(labels, read):
    text = "k,v\n" + "".join(f"{label},1\n" for label in reversed(labels))
    assert labels_of(read(text, columns="k")) == [labels]


def test_spaces_around_keys_are_kept_with_a_warning(read):
    with pytest.warns(sparsel.SparselWarning, match="such as ' a'"):
        assert labels_of(read("k\na\na \n a\n", columns="k")) == [[" a", "a", "a "]]


def test_the_type_of_text_values_is_the_whole_columns(read):
    def values(*texts, **options):
        text = "k,v\n" + "".join(f"{at},{each}\n" for at, each in enumerate(texts))
        with tiny_chunks(size=1):
            tensor = read(text, columns="k", value="v", **options)
        return tensor.dtype, [repr(each) for each in cells(tensor).values()]

    assert values(2**63 - 1, "+2", "-0") == ("i64", [str(2**63 - 1), "2", "0"])
    assert values(*"1234", "-0", *"1234", "inf")[1][3:5] == ["4.0", "-0.0"]
    assert values(2**64 - 1, dtype="u64") == ("u64", [str(2**64 - 1)])
    assert values(10**20, *"1234", 0.5)[0] == "f64"
    assert "does not fit i64" in refusal(values, 1, 2**63).message
    for texts in (2**53 + 1, 0.5), (2**53 + 1, *"123456789", 0.5):
        with pytest.warns(sparsel.SparselWarning, match="1 whole number rounded"):
            values(*texts)


def test_typed_columns(pa):
    table = pa.table(
        {
            "day": [date(2020, 1, 31), date(1999, 12, 1)],
            "at": pa.array([datetime(2020, 1, 31, 9), datetime(2020, 1, 31, 9, 0, 0, 500_000)]),
            "id": [1234567890123.0, 4.0],
            "flag": [True, False],
            "v": pa.array([1, 2], pa.uint8()),
        }
    )
    tensor = sparsel.from_table(table, ["day", "at", "id", "flag"], "v")
    assert tensor.dtype == "u8"
    assert cells(tensor) == {
        ("2020-01-31", "2020-01-31T09:00:00", 1234567890123, "true"): 1,
        ("1999-12-01", "2020-01-31T09:00:00.5", 4, "false"): 2,
    }
    missing = pa.table({"k": ["a", None, ""], "v": [1, 2, 3]})
    assert "row 2: the key in column 'k'" in str(refusal(sparsel.from_table, missing, "k", "v"))
    assert sparsel.from_table(missing[:0], "k", "v").shape == (0,)


@pytest.mark.parametrize(
    ("period", "first", "last", "size"),
    [
        ("hour", "2019-12-31T23", "2020-03-01T00", 60 * 24 + 2),
        ("day", "2019-12-31", "2020-03-01", 62),
        ("week", "2019-12-30", "2020-02-24", 9),
        ("month", "2019-12", "2020-03", 4),
        ("year", "2019", "2020", 2),
    ],
)
def test_times_are_binned_in_utc(period, first, last, size, read):
    spellings = (
        "2020-01-01T00:30:00+01:00",
        "2019-12-31 23:59:59.9999999",
        "1577833200",
        "2020-03-01",
    )
    for size_ in 1, 1000:
        with tiny_chunks(size=size_):
            tensor = read("\n".join(["t", *spellings]), columns=f"t:{period}")
        assert (tensor.shape, cells(tensor)) == ((size,), {(first,): 3, (last,): 1})


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("01/02/2020", "neither an ISO date"),
        ("2020-02-30", "neither an ISO date"),
        ("1577833200000", "milliseconds"),
        ("20200131", "look like dates"),
        ("2020", "look like years"),
        ("43861", "numbers of days"),
    ],
)
def test_other_spellings_of_times_are_refused(cell, said, read):
    assert said in str(refusal(read, f"t\n{cell}\n", columns="t:day"))


def test_skipped_rows_leave_no_labels(read):
    with pytest.warns(sparsel.SparselWarning, match="3 rows of 4 left out"):
        tensor = read(
            "a,b,v\nx,p,1\ny,q,NA\nz,,2.5\n,r,\n", columns="a,b", value="v", skip_missing=True
        )
    assert (labels_of(tensor), tensor.dtype) == ([["x"], ["p"]], "i64")


def test_an_index_base_makes_integers_coordinates(read, pa):
    text = f"i,j,k\n3,{2**40},b\n1,1,a\n"
    tensor = read(text, columns="i,j,k", index_base=1)
    assert (tensor.shape, cells(tensor)) == (
        (3, 2**40, 2),
        {(0, 0, "a"): 1, (2, 2**40 - 1, "b"): 1},
    )
    assert read(text, columns="i", index_base=0, shape=[9]).shape == (9,)
    error = refusal(read, text + "0,1,a\n", columns="i", index_base=1)
    assert (error.line, "--index-base 0" in error.hint) == (4, True)
    typed = pa.table({"i": [3, 1], "j": [1, 5]})
    assert sparsel.from_table(typed, "i,j", index_base=1, together=True).shape == (5, 5)


def test_a_file_of_labels_fixes_the_numbering(read, tmp_path):
    (users := tmp_path / "users").write_text("cy\nbo\nann\n")
    tensor = read(CLEAN, **RATED, labels={"user": users})
    assert (labels_of(tensor)[0], cells(tensor)) == (["cy", "bo", "ann"], CELLS)
    users.write_text("cy\nbo\n")
    error = refusal(read, CLEAN, **RATED, labels={0: users})
    assert (error.line, "'ann'" in error.message) == (3, True)
    with pytest.warns(sparsel.SparselWarning, match="2 rows of 3"):
        tensor = read(CLEAN, **RATED, labels={0: users}, skip_missing=True)
    assert labels_of(tensor) == [["cy", "bo"], ["up"]]
    users.write_text("bo\nann\nbo\n")
    assert "more than once" in refusal(read, CLEAN, **RATED, labels={0: users}).message


def test_without_columns_the_error_proposes_a_command(read):
    error = refusal(read, "Ratings\n\n" + CLEAN)
    assert "'user', 'movie', 'stars'" in error.message
    assert "--columns user,movie --value stars" in error.hint
    assert "--no-header --columns 0,1 --value 2" in refusal(read, "a,b,1\nc,d,2\n").hint
    assert "did you mean 'movie'" in refusal(read, CLEAN, columns="user,Movie").hint


@pytest.mark.parametrize(
    ("text", "hint", "options"),
    [
        ("# a graph\nann bo\nbo cy\n", "csv --no-header --columns 0,1 --together (", {}),
        (
            "ann\tbo\t1\nbo\tcy\t1\n",
            "tsv --no-header --columns 0,1 --together --value 2",
            {"value": 2},
        ),
        (
            "from,to\nann,bo\nbo,cy\n",
            "csv --columns from,to --together",
            {"columns": "from,to", "header": True},
        ),
    ],
)
def test_an_edge_list_of_words_is_told_how_to_be_read(text, hint, options, read):
    assert f"--from {hint}" in refusal(read, text, "g.txt", format="edges").hint
    options = {"columns": "0,1", "header": False, **options}
    graph = read(text, "g.txt", format=hint[:3], together=True, **options)
    assert (graph.shape, cells(graph)) == ((3, 3), {("ann", "bo"): 1, ("bo", "cy"): 1})


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "parquet.gz"])
@pytest.mark.parametrize("dtype", ["f16", "bf16", "bool", "pattern"])
def test_our_own_files_need_no_options(suffix, dtype, tmp_path):
    tensor = sparsel.from_coo([[0, 2], [1, 0], [0, 1], [2, 0]], [1, 1], (4, 3, 5, 3), dtype=dtype)
    tensor = tensor.with_labels(0, ["z", "unused", "", "a"], "user")
    tensor = tensor.with_labels(1, ["x", "x", "y"]).with_labels(3, [7, 5, 6])
    tensor.write(path := tmp_path / f"t.{suffix}")
    back = sparsel.read(path)
    assert (back.shape, back.dtype, back.names) == (tensor.shape, dtype, tensor.names)
    assert labels_of(back) == labels_of(tensor)
    assert back.to_coo()[0].tolist() == tensor.to_coo()[0].tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "arrows"])
def test_pipes_and_truncated_files(suffix, pa, pd, tmp_path, monkeypatch, read):
    save(pa, pd.read_csv(io.StringIO(CLEAN)), path := tmp_path / f"whole.{suffix}")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert cells(sparsel.read("-", **RATED)) == CELLS
    refusal(read, path.read_bytes()[: -5 if suffix == "csv" else -20], f"t.{suffix}", **RATED)


def test_old_feather(pa, pd, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        pa.feather.write_feather(pd.read_csv(io.StringIO(CLEAN)), tmp_path / "t.feather", version=1)
    assert cells(sparsel.read(tmp_path / "t.feather", **RATED)) == CELLS


def test_labels_that_do_not_fit_are_refused(pa):
    table = pa.table({"k": np.arange(200_000)})
    with sparsel.resources(memory="8M"), pytest.raises(sparsel.ResourceError, match="column 'k'"):
        sparsel.from_table(table, "k")


def test_pandas_is_never_imported_and_pyarrow_is_asked_for(pa, pd, tmp_path):
    frame = random_frame(pd, 50)
    frame.loc[3, "stars"] = None
    for suffix in "csv", "parquet", "arrow":
        save(pa, frame, tmp_path / f"t.{suffix}")
    script = """
import sys, sparsel
sys.modules["pyarrow"] = None
try:
    sparsel.read("t.csv", columns="user")
except sparsel.ResourceError as error:
    print(error.hint)
del sys.modules["pyarrow"]
for suffix in "csv", "parquet", "arrow":
    sparsel.read(f"t.{suffix}", columns="user,item,time,time:day", value="stars", skip_missing=True)
assert not {"pandas", "pyarrow.dataset"} & set(sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "sparsel[tables]" in done.stdout


def test_the_header_of_a_table_has_the_names_of_its_dimensions(tmp_path):
    (path := tmp_path / "a.csv").write_text("who,what,stars\nann,Alien,4\n")
    assert sparsel.read_header(path, columns=["what", "who"]).names == ("what", "who")


@pytest.mark.parametrize(("dtype", "limit"), [("f16", 2**11), ("f32", 2**24), ("f64", 2**53)])
def test_whole_numbers_that_a_float_rounds_are_counted(dtype, limit, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"k,v\na,{limit + 1}\nb,{limit + 2}\nc,3\n")
    with pytest.warns(sparsel.SparselWarning, match=rf"\b1 \w[\w ]* rounded to fit {dtype}"):
        tensor = sparsel.read(path, columns=["k"], value="v", dtype=dtype)
    assert tensor.values.tolist() == [limit, limit + 2, 3]
