"""Tables that we write, as pandas, polars and Python's csv module read them."""

import csv
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sparsel
from sparsel.formats.tables import writing_metadata, writing_typed
from sparsel.model.dtypes import TYPES
from support import tiny_chunks

pytestmark = pytest.mark.filterwarnings("error::sparsel.SparselWarning")
TEXT, TYPED = ["csv", "tsv"], ["parquet", "arrow"]
REAL = [name for name, dtype in TYPES.items() if dtype.kind != "c"]
AWKWARD = ["a,b", 'say "hi"', "two\nlines", "a\rb", "a\tb", "a;b", " x ", "", "007", "NA", "é😀"]


def ratings(**options):
    dense = np.array([[0, 4, 0], [0, 0, 0], [5, 0, 3], [0, 0, 0]])
    tensor = sparsel.from_dense(dense, "csr", **options)
    return tensor.with_labels(0, ["cy", "unused", "ann", "last"], "user")


def vector(labels, name=None):
    return sparsel.from_dense(np.arange(1, len(labels) + 1), "c").with_labels(0, labels, name)


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))


def frames(path):
    """As each library reads it."""
    if path.suffix == ".parquet":
        return pd.read_parquet(path), pl.read_parquet(path)
    if path.suffix == ".arrow":
        return pd.read_feather(path), pl.read_ipc(path.read_bytes())
    separator = "," if path.suffix == ".csv" else "\t"
    exact = pd.read_csv(path, sep=separator, float_precision="round_trip")
    return exact, pl.read_csv(path, separator=separator)


def columns(frame):
    return [(name, frame[name].to_list()) for name in frame.columns]


def essence(tensor):
    labels = [tensor.labels(at) for at in range(tensor.rank)]
    labels = [None if each is None else each.tolist() for each in labels]
    coords, values = tensor.convert("coo").to_coo()
    return tensor.shape, tensor.dtype, tensor.names, labels, coords.tolist(), values.tobytes()


@pytest.mark.parametrize("format_", TEXT + TYPED)
def test_a_column_for_each_dimension_and_then_the_values(format_, tmp_path):
    ratings().write(path := tmp_path / f"a.{format_}")
    expected = [("user", ["cy", "ann", "ann"]), ("d1", [1, 0, 2]), ("value", [4, 5, 3])]
    assert [columns(frame) for frame in frames(path)] == [expected] * 2
    assert list(ratings().to_arrow().to_pydict().items()) == expected


@pytest.mark.parametrize("format_", TEXT + TYPED)
@pytest.mark.parametrize("dtype", [name for name in REAL if name != "pattern"])
def test_values_are_exact(dtype, format_, tmp_path):
    kind = TYPES[dtype].kind
    if kind in "iu":
        values = np.array([1, min(np.iinfo(TYPES[dtype].dtype).max, 2**63 - 1)])
    else:
        values = np.array([0.1, -3, 1e-4, 6e4] if kind == "f" else [1, 0])
    tensor = sparsel.from_coo([np.arange(len(values))], values, dtype=dtype)
    tensor.write(path := tmp_path / f"a.{format_}")
    expected = tensor.values.astype(float if kind == "f" else int).tolist()
    assert [frame["value"].to_list() for frame in frames(path)] == [expected] * 2
    assert tensor.to_arrow()["value"].to_pylist() == expected


def test_floats_look_like_floats(tmp_path):
    values = [3, -0.0, 2.5, 1e300, -np.inf, np.nan]
    sparsel.from_coo([range(6)], values).write(path := tmp_path / "a.csv")
    assert [row[1] for row in cells(path)[1:]] == ["3.0", "-0.0", "2.5", "1e+300", "-inf", "nan"]


@pytest.mark.parametrize("format_", TEXT + TYPED)
def test_a_pattern_has_no_values_and_complex_ones_are_refused(format_, tmp_path):
    ratings(dtype="pattern").write(path := tmp_path / f"a.{format_}")
    assert [list(frame.columns) for frame in frames(path)] == [["user", "d1"]] * 2
    with pytest.raises(sparsel.DataError, match="cannot hold complex values"):
        ratings(dtype="c64").write(path)
    with pytest.raises(sparsel.DataError, match="cannot hold complex values"):
        ratings(dtype="c64").to_arrow()


@pytest.mark.parametrize(
    ("name", "header"),
    [("value", ["value", "d1", "value_2"]), ("d1", ["d1", "d1_2", "value"])],
)
def test_a_given_name_wins_a_clash(name, header, tmp_path):
    tensor = sparsel.from_dense(np.eye(2), "csr").with_labels(0, [7, 5], name)
    assert tensor.to_arrow().column_names == header
    tensor.write(tmp_path / "a.parquet")
    assert essence(sparsel.read(tmp_path / "a.parquet")) == essence(tensor)


@pytest.mark.parametrize("format_", TEXT)
def test_any_text_is_quoted(format_, tmp_path):
    vector(AWKWARD, 'a "b",\tc').write(path := tmp_path / f"a.{format_}", dtype="pattern")
    assert cells(path) == [[text] for text in ['a "b",\tc', *AWKWARD]]


@pytest.mark.parametrize("format_", TEXT)
def test_formulas_are_guarded_unless_verbatim(format_, tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", '=f("a",1)', "-1\n=2"]
    harmless = ["-5", "+1.5e-3", "-.5", "-", "a=b"]
    tensor, path = vector(formulas + harmless, "=name"), tmp_path / f"a.{format_}"
    with pytest.warns(sparsel.SparselWarning, match="'=name'.* 10 cells .*--verbatim") as caught:
        tensor.write(path)
    assert len(caught) == 1
    assert [row[0] for row in cells(path)] == [f"'{x}" for x in ["=name", *formulas]] + harmless
    tensor.write(path, verbatim_labels=True)
    assert [row[0] for row in cells(path)] == ["=name", *formulas, *harmless]


def test_a_formula_that_is_not_written_gets_no_warning(tmp_path):
    sparsel.from_dense(np.array([0, 1]), "c").with_labels(0, ["=x", "y"]).write(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "d0,value\ny,1\n"


@pytest.mark.parametrize("format_", TYPED)
@pytest.mark.parametrize(
    "make",
    [
        *(pytest.param(lambda dtype=dtype: ratings(dtype=dtype), id=dtype) for dtype in REAL[:5]),
        lambda: ratings(dtype="pattern"),
        lambda: sparsel.from_coo([[0, 2]], [True, False], (4,)),
        lambda: sparsel.from_coo([[0, 2]], np.array([2**64 - 1, 0], "u8"), (2**62,)),
        lambda: ratings().with_labels(1, [30, -1, 20]),
        lambda: ratings().slice([slice(1, 2)]),
        lambda: ratings().slice([slice(0, 0)]),
        lambda: vector([*AWKWARD, "=1"]),
        lambda: vector(["10", "9"]),
        lambda: vector(["b", "a", "b"], "gene"),
    ],
)
def test_typed_files_read_back_as_the_same_tensor(make, format_, tmp_path, monkeypatch):
    monkeypatch.setattr(writing_metadata, "_PART_BYTES", 100)
    make().write(path := tmp_path / f"a.{format_}")
    assert essence(sparsel.read(path)) == essence(make())


def test_repeated_labels_come_with_coordinates_or_a_warning(tmp_path):
    tensor = vector(["b", "a", "b"], "gene")
    tensor.write(tmp_path / "a.parquet")
    table = pq.read_table(tmp_path / "a.parquet")
    assert table["gene_coordinate"].to_pylist() == [0, 1, 2]
    assert json.loads(table.schema.metadata[b"sparsel"])["coordinates"] == ["gene_coordinate"]
    with pytest.warns(sparsel.SparselWarning, match="labels repeat in 'gene'"):
        tensor.write(tmp_path / "a.csv")


@pytest.mark.parametrize("suffix", [*TEXT, *TYPED, "csv.gz"])
def test_threads_and_budgets_change_no_byte(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(writing_typed, "_BATCH_CELLS", 150)
    monkeypatch.setattr(writing_typed, "_BATCH_TEXT_BYTES", 400)
    dense = np.random.default_rng(0).integers(0, 3, (20, 20))
    tensor = sparsel.from_dense(dense, "bsr:2x2").with_labels(0, ["x" * at for at in range(1, 21)])
    paths = [tmp_path / f"{stem}.{suffix}" for stem in "ab"]
    with sparsel.resources(threads=1):
        tensor.write(paths[0], encoding="csc")
    with tiny_chunks(size=7, memory=1000):
        tensor.write(paths[1], encoding="csc")
    assert paths[0].read_bytes() == paths[1].read_bytes()
    if suffix != "csv.gz":
        assert frames(paths[0])[1]["value"].to_list() == dense.T[dense.T != 0].tolist()


def test_commands_write_to_pipes_and_compress(cli, tmp_path):
    vector(["=x", "y"], "key").write(tmp_path / "in.arrow")
    done = cli("convert", "in.arrow", "--to", "csv", "-o", "-")
    assert done.stdout == "key,value\n'=x,1\ny,2\n" and "--verbatim-labels" in done.stderr
    cli("convert", "in.arrow", "--verbatim-labels", "-o", "a.tsv.gz")
    assert gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()) == b"key\tvalue\n=x\t1\ny\t2\n"
    piped = cli("convert", "in.arrow", "--to", "parquet", "-o", "-", text=False).stdout
    assert pq.read_table(io.BytesIO(piped))["key"].to_pylist() == ["=x", "y"]


def test_a_scalar_and_an_empty_tensor_in_memory():
    assert sparsel.from_dense(np.array(2.5)).to_arrow().to_pydict() == {"value": [2.5]}
    empty = ratings().slice([slice(1, 2)]).to_arrow()
    assert (len(empty), empty.schema.types) == (0, [pa.string(), pa.int64(), pa.int64()])


def test_pandas_is_not_imported(tmp_path):
    vector(["=x", "a,b", "=x"]).write(tmp_path / "in.arrow", dtype="f32")
    script = (
        "import sparsel, sys; t = sparsel.read('in.arrow'); t.to_arrow()\n"
        "for name in ('csv', 'parquet', 'arrow'): t.write('a.' + name)\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], cwd=tmp_path, check=True)
