"""Makes every target's first inputs from the project's samples: `seeds.py FOLDER`."""

import gzip
import io
import json
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import sparsel
from sparsel.model.dtypes import TYPES

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
FILE_MARK = b"\n====\n"  # Between the files of a raw folder.
DATA_MARK = b"\n----\n"  # After the header of a safetensors file.
_WRITTEN = ("mtx", "mtx-array", "tns", "tns-mlir", "tns-parti", "tns-comet", "sptensor", "edges")
_GRAPHS = ("konect", "dimacs", "metis", "libsvm")
# An input's first byte picks one.
TEXT_FORMATS = (None, *_WRITTEN, "smtx", "ttb-dense", "rb", *_GRAPHS)

_ENCODINGS = (
    *("coo", "csr", "dcsc", "dense", "dia", "bsr:2x2", "4:4", "ds:1,0"),
    "(i, j) -> (i : loose_compressed, j : compressed(nonunique, nonordered))",
    "(i, j) -> (i + j : compressed, i : range)",
    "{a, b} (i = a, j = b) -> (a = i : compressed(nonunique), b = j : singleton(soa)) // coo",
    '#a = #sparse_tensor.encoding<{ dimLevelType = [ "compressed-nu", "singleton" ], '
    "dimOrdering = affine_map<(i, j) -> (j, i)>, pointerBitWidth = 8, indexBitWidth = 64 }>",
)
PRINTED = (*_ENCODINGS, "csf")  # The first byte of a printed tensor picks its encoding.
_ATTRIBUTES = (
    "map = [s0](i.0) -> (i.0 // 2 : dense, // 0: x\n i.0 % 2 : compressed), crdWidth = 0x10 : i32",
    "map = (i) -> (i : compressed), explicitVal = 0x3F800000 : f32, implicitVal = false",
    "map = (i) -> (i : compressed), explicitVal = #complex.number<:f32 1.0, -2.0e3>",
    "map = (i : #sparse_tensor<slice(1, 4, 2)>) -> (i : compressed)",
)
# What sparsel reads but does not write.
_READ_ONLY = {
    "konect": ["% sym positive\n% 2 3 3\n1 2 1 1400000000\n3 1 2 5\n", "% bip unweighted\n1 4 1\n"],
    "dimacs": ["c x\np edge 3 2\nn 1 5\ne 1 2 4\ne 2 1 4\n", "p sp 2 1\na 1 2 -7\n"],
    "metis": ["% x\n3 2 111 2\n1 2 3 2 5\n1 1 1 1 5 3 9\n2 3 0 2 9\n", "3 1\n2\n1\n\n"],
    "libsvm": ["# x\n+1 qid:3 1:0.5 4:-2 # y\n1,2\n 2:1e3\n"],
    "ttb-dense": ["tensor\n2\n2 2\n1.5\n0\n-2\n4e1\n", "matrix\n2\n1 2\n1.5 3\n"],
    "mtx": [
        "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 3 -4\n",
        "%%MatrixMarket matrix array integer skew-symmetric\n% note\n3 3\n1\n2\n3\n",
    ],
    "rb": [
        f"{'title':72}{'key':8}\n{3:14}{1:14}{1:14}{1:14}\n{kind:14}{2:14}{2:14}{2:14}{0:14}\n"
        f"{'(3I2)':16}{'(2I2)':16}{'(1P,4D9.2)':20}\n 1 2 3\n 2 2\n{values}\n"
        for kind, values in [
            ("rua", " 1.50D+00-2.00-101"),
            ("csa", " 1.50D+00-2.00D+00      125       0."),
        ]
    ],
}


def tensors() -> Iterator[sparsel.Tensor]:
    matrix = sparsel.read(SAMPLES / "matrix.mtx").slice([slice(4), slice(4)])
    for encoding in _ENCODINGS:
        yield matrix.convert(encoding, pad=True)
    for dtype in ("c64", "i16", "bool", "bf16", "pattern"):
        yield matrix.convert(dtype="pattern").convert("csr", dtype=dtype, crd_width=8)
    yield sparsel.read(SAMPLES / "visits.tns").slice([slice(3)] * 3, "csf")


def checkpoints() -> Iterator[tuple[str, bytes]]:
    index = json.dumps({"metadata": {}, "weight_map": {"a": "shard", "b": "shard"}}).encode()
    for stored, size in {"F32": 4, "BF16": 2, "C64": 8, "BOOL": 1, "F8_E4M3": 1, "NEW": 3}.items():
        header = {
            "__metadata__": {"format": "pt"},
            "a": {"dtype": "I64", "shape": [], "data_offsets": [0, 8]},
            "b": {"dtype": stored, "shape": [2, 3], "data_offsets": [8, 8 + 6 * size]},
        }
        text, data = json.dumps(header).encode(), bytes(range(8 + 6 * size))
        yield "safetensors", len(text).to_bytes(8, "little") + text + data
        yield "safetensors", text + DATA_MARK + data
        yield "shards", index + FILE_MARK + text + DATA_MARK + data


def containers() -> Iterator[tuple[str, bytes]]:
    octave = (
        "# name: s\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 2\n"
        "# name: t\n# type: string\n# elements: 1\n# length: 2\nhi\n"
        "# name: c\n# type: cell\n# rows: 1\n# columns: 1\n"
        "# name: <cell-element>\n# type: int8 matrix\n# ndims: 2\n 1 2\n 3\n 4\n"
        "# name: d\n# type: matrix\n# rows: 1\n# columns: 2\n 1.5 0\n"
        "# name: A\n# type: sparse complex matrix\n# nnz: 1\n# rows: 2\n# columns: 2\n2 1 (0,1)\n"
    )
    yield "octave", octave.encode()
    dense = np.array([[0, 1.5], [2, 0]])
    sparse = scipy.sparse.csc_array(dense)
    toolbox = {"subs": [[1.0, 2.0]], "vals": [[3.0]], "size": [[2.0, 2.0]]}
    nested = {"A": sparse, "c": np.array([1, "a"], object)}
    for value in (sparse, sparse * 1j, sparse.astype(bool), dense, toolbox, nested):
        for is_compressed in (False, True):
            file: Any = io.BytesIO()
            scipy.io.savemat(file, {"v": value}, do_compression=is_compressed)
            yield "mat", file.getvalue()
    for index in (">i4", ">i8"):
        matrix = np.array([1211216, 2, 2, 2, 1, 1, 1, 0], index).tobytes() + bytes(range(16))
        yield "petsc", matrix + np.array([1211214, 1], index).tobytes() + bytes(8)
    mtx = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n"
    for names in (("m/m.mtx", "m/b.mtx"), ("matrix.mtx", "genes.tsv", "barcodes.tsv"), ("é",)):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
            for name in names:
                info, data = tarfile.TarInfo(name), b"a\n" if name.endswith("tsv") else mtx
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
        yield "tar", file.getvalue()[:4096]
        yield "tar", gzip.compress(file.getvalue(), mtime=0)


def seeds(scratch: Path) -> Iterator[tuple[str, bytes]]:
    def written(tensor: sparsel.Tensor, format: str) -> bytes:
        tensor.write(scratch / "file", format)
        return (scratch / "file").read_bytes()

    for tensor in tensors():
        yield "spl", written(tensor, "spl")
        yield "json", written(tensor, "json")
        yield "encodings", str(tensor.encoding).encode()
        tensor.write(scratch / "raw", "raw")
        described, files = json.loads((scratch / "raw/manifest.json").read_text()), []
        for array in described["arrays"].values():
            files.append((scratch / "raw" / array["file"]).read_bytes())
            array["file"] = f"{len(files)}.bin"
        yield "raw", FILE_MARK.join([json.dumps(described).encode(), *files])
        for format in (*_WRITTEN, "smtx"):
            with suppress(sparsel.DataError):  # Not every format holds every tensor.
                text = written(tensor, format)
                yield "headers", bytes([TEXT_FORMATS.index(format)]) + text
                yield "headers", b"\0" + text
    counts = b"%%MatrixMarket matrix coordinate integer general\n2 2 1\n2 1 7\n"
    for lists in (
        (b'"AC-1"\r\n"G""T-1"\r\n', b"E1\tA\tGene Expression\n\nE2\tB\tCustom\n"),
        (b"+AC-1\nGT-1\tx", b"# peaks\nchr1\t5\t9\nchr2\t7\t8\n"),
    ):
        yield "tenx", FILE_MARK.join([*lists, counts])
    yield from checkpoints()
    yield from containers()
    for encoding in (*_ENCODINGS, *_ATTRIBUTES):
        yield "encodings", encoding.encode()
    matrix = next(tensors())
    for (at, encoding), name in product(enumerate(PRINTED), ("f64", "c64")):
        text = written(matrix.convert(encoding, dtype=name), "mlir-print")
        yield "printed", bytes([at, 0]) + text
        yield "printed", bytes([at, 0x84]) + text + b"other output\n" + text
    for format, texts in _READ_ONLY.items():
        for each in texts:
            yield "headers", bytes([TEXT_FORMATS.index(format)]) + each.encode()

    lines = (SAMPLES / "visits.tns").read_bytes()[:300]
    numbers = b"1 -2 3.5 1e-3 1.5D+02 inf 9007199254740993 0.1234567890123456789012"
    for dtype, flags in product(TYPES.values(), (0, 1)):
        yield "entries", bytes([0x30 + dtype.code, flags, 0]) + lines
        yield "entries", bytes([dtype.code, flags, 0]) + numbers.replace(b" ", b"\n")
        for line in (b"12 3", b"1 234 56", b"7 8 0.25\r", b"9 10 -1.2345678901234567e-8"):
            yield "entries", bytes([0x20 + dtype.code, 2 * flags, 1]) + (line + b"\n") * 70
        yield "printed_lists", bytes([dtype.code, flags, 9, 5]) + numbers.replace(b" ", b", ")
        yield "printed_lists", bytes([dtype.code, 4 + flags, 6, 9]) + b"( 1, -2 ), ( 3, 4 )( 5, 6 )"
        yield "entries", bytes([0x20 + dtype.code, 0, 0xD0]) + b"a 1 2 3\nc x\nn 1\na 4 5 6 7\n"
        yield "rows", bytes([dtype.code, 16 * flags]) + b"2 7 3 1\n\n% x\n1 7\r\n" * 9
        yield "rows", bytes([16 + dtype.code, flags]) + b"+1 qid:3 1:1 4:0 # y\n1,2\n 2:1e0\n"
        yield "fields", bytes([dtype.code, flags, 7, 0, 8]) + numbers
        yield "fields", bytes([dtype.code, flags, 1, 8, 3]) + b"      121.0E 02\n 3.5-100\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, sparsel.resources(on_warning=lambda _: None):
        for target, data in seeds(Path(temporary)):
            folder = Path(sys.argv[1], target)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"seed-{zlib.crc32(data):08x}").write_bytes(data)
