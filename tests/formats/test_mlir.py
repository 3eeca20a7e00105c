"""The real MLIR loads our files, takes our arrays and computes with them."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from sparsel.model.dtypes import TYPES
from support import SAMPLES, dense_arrays, encodings, require, shapes, tiny_chunks

PREFIX = Path(os.environ.get("MLIR_PREFIX", "/usr/lib/llvm-22"))
KERNELS = runpy.run_path(str(SAMPLES / "kernels.py"))
MATRIX = np.array([[1, 2.5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 3], [-4, 0, 1e-7, 0]])
CUBE = np.arange(24.0).reshape(2, 3, 4) % 5 % 3 / 3
SOA = "(i, j) -> (i : compressed(nonunique), j : singleton(soa))"
STRIPS = "(i, j) -> (j floordiv 2 : dense, i : compressed, j mod 2 : dense)"
LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"


class Program:
    """One module with many tensors, since starting MLIR is what takes the time."""

    def __init__(self, folder):
        require((PREFIX / "bin/mlir-opt").exists(), "MLIR 22 is not installed")
        self.folder, self.top, self.body = folder, [], []

    def value(self, operation):
        self.body.append(f"%v{len(self.body)} = {operation}")
        return f"%v{len(self.body) - 1}"

    def assemble(self, tensor):
        """Call the function that we write. Returns the value and its type."""
        name = f"t{len(self.top)}"
        text = self.written(tensor, "mlir").replace("#encoding", f"#{name}")
        self.top.append(text.replace("@tensor", f"@{name}"))
        type_ = re.search(r"^func.func @tensor\(\) -> (.*) \{$", text, re.MULTILINE)[1]
        return self.value(f"call @{name}() : () -> {type_}"), type_

    def written(self, tensor, format):
        tensor.write(self.folder / "written", format)
        return (self.folder / "written").read_text()

    def path(self, name):
        symbol = f"@path{len(self.top)}"
        self.top.append(f'llvm.mlir.global internal constant {symbol}("{name}\\00")')
        return self.value(f"llvm.mlir.addressof {symbol} : !llvm.ptr")

    def load(self, tensor, format, element="f64"):
        name = f"in{len(self.top)}.{format[:3]}"
        tensor.convert("coo").write(self.folder / name, format)
        type_ = f"tensor<{'x'.join(map(str, tensor.shape))}x{element}, {tensor.encoding}>"
        return self.value(f"sparse_tensor.new {self.path(name)} : !llvm.ptr to {type_}"), type_

    def constant(self, array):
        type_ = f"tensor<{'x'.join(map(str, array.shape))}x{array.dtype.kind}{8 * array.itemsize}>"
        return self.value(f'arith.constant dense<"0x{array.tobytes().hex()}"> : {type_}'), type_

    def show(self, value, type_):
        self.body.append(f"sparse_tensor.print {value} : {type_}")

    def index(self, at):
        return self.value(f"arith.constant {at} : index")

    def tool(self, name, *arguments, text):
        done = subprocess.run(
            [PREFIX / "bin" / name, *arguments],
            input=text,
            capture_output=True,
            text=True,
            cwd=self.folder,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr[:3000]
        return done.stdout

    def run(self, runtime=True):
        text = "\n".join([*self.top, "func.func @main() {", *self.body, "return", "}"])
        option = f"--sparsifier=enable-runtime-library={str(runtime).lower()}"
        lowered = self.tool("mlir-opt", option, text=text)
        # Without Debian's development package, only the versioned name exists.
        library = f"-shared-libs={min(PREFIX.glob('lib/libmlir_c_runner_utils.so*'))}"
        return self.tool("mlir-runner", "-O0", "-entry-point-result=void", library, text=lowered)

    def assert_prints(self, tensors, runtime):
        printed = self.run(runtime).split("---- Sparse Tensor ----\n")[1:]
        for tensor, theirs in zip(tensors, printed, strict=True):
            ours = self.written(tensor, "mlir-print").removeprefix("---- Sparse Tensor ----\n")
            if "loose" in tensor.encoding.map and not runtime:  # Only the runtime shows this slot.
                ours = re.sub(r"(pos\[1\].*), \d+ \)", r"\1 )", ours)
            assert ours == theirs, tensor.encoding


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def stored_many_ways():
    narrow = "map = (i, j) -> (j : compressed, i : compressed), posWidth = 8, crdWidth = 8"
    matrices = ["csr", "csc", "dcsr", "dcsc", "coo", "coo:1,0", "sd", "dense", "bsr:2x2", narrow]
    cubes = ["csf", "csf:2,0,1", "coo", "duq", "sds", "dds:1,2,0"]
    return [
        *(sparsel.from_dense(MATRIX, spelling) for spelling in matrices),
        *(sparsel.from_dense(CUBE, spelling, crd_width=64) for spelling in cubes),
        sparsel.from_dense(MATRIX[0], "s", pos_width=16, crd_width=16),
        sparsel.from_dense(np.eye(3)[::-1], "sq"),
    ]


@pytest.mark.parametrize("format", ["tns-mlir", "mtx"])
def test_mlir_loads_our_text_and_prints_what_we_print(program, format):
    tensors = [each for each in stored_many_ways() if format != "mtx" or each.rank == 2]
    tensors += [sparsel.from_dense(MATRIX, spelling) for spelling in (SOA, LOOSE)]
    tensors.append(sparsel.from_dense(np.array([[1.0, 0, 2, 0, 0, 0, 3, 4]]), "2:4"))
    for tensor in tensors:
        program.show(*program.load(tensor, format))
    program.assert_prints(tensors, runtime=True)


def test_generated_code_takes_our_arrays(program):
    spellings = (SOA, LOOSE, "bsc:2x4", STRIPS)
    tensors = stored_many_ways() + [sparsel.from_dense(MATRIX, each) for each in spellings]
    tensors += [sparsel.empty((2, 3), each) for each in ("csr", "coo", "dcsr", LOOSE)]
    tensors.append(sparsel.from_dense(MATRIX, "csr", dtype="pattern"))
    for tensor in tensors:
        program.show(*program.assemble(tensor))
    program.assert_prints(tensors, runtime=False)


def test_the_runtime_takes_our_arrays_and_we_read_what_it_writes(program, tmp_path):
    arrays = [(MATRIX, each) for each in ("csr", "dcsc", "coo", "bsr:2x2", LOOSE)]
    arrays += [(np.rint(CUBE * 3), "csf:2,0,1"), (MATRIX * (1 - 2j), "csc"), (0 * MATRIX, "csr")]
    for number, (array, spelling) in enumerate(arrays):
        value, type_ = program.assemble(
            sparsel.from_dense(array, spelling, pos_width=64, crd_width=64)
        )
        path = program.path(f"out{number}.tns")
        program.body.append(f"sparse_tensor.out {value}, {path} : {type_}, !llvm.ptr")
    program.run()
    for number, (array, _) in enumerate(arrays):
        assert np.array_equal(sparsel.read(tmp_path / f"out{number}.tns").to_dense(), array)


def test_the_file_says_when_it_needs_generated_code(program):
    def says_so(spelling, **options):
        text = program.written(sparsel.from_dense(np.eye(4), spelling, **options), "mlir")
        return "enable-runtime-library=false" in text

    assert says_so(SOA) and says_so("2:4") and says_so("csr", dtype="c64")
    assert not (says_so("coo") or says_so("csr", dtype="i32") or says_so(LOOSE, crd_width=8))


def test_every_bit_of_every_value_type_arrives(program):
    expected = []
    for name in sorted(TYPES.keys() - {"pattern"}):
        dtype = np.dtype(sparsel.empty((1,), dtype=name).dtype)
        if name == "bool":
            values = np.array([True, False, True])
        elif dtype.kind in "iu":
            values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 1], dtype)
        else:
            values = np.array([np.nan, -0.0, -np.inf, 1 / 3]).astype(dtype)
            values = values + dtype.type(0.1j) if dtype.kind == "c" else values
        with tiny_chunks():
            value, type_ = program.assemble(sparsel.from_coo([range(len(values))], values))
        element = re.match(r"tensor<\d+x(.*), #", type_)[1]
        held = program.value(f"sparse_tensor.values {value} : {type_} to memref<?x{element}>")
        part = element.removeprefix("complex<").removesuffix(">")
        bits = int(re.search(r"\d+", part)[0])
        for at in range(len(values)):
            items = [
                program.value(f"memref.load {held}[{program.index(at)}] : memref<?x{element}>")
            ]
            if part != element:
                items = [
                    program.value(f"complex.{op} {items[0]} : {element}") for op in ("re", "im")
                ]
            for item in items:
                whole = program.value(f"arith.bitcast {item} : {part} to i{bits}")
                program.body.append(f"vector.print {whole} : i{bits}")
        expected += values.view(f"i{max(bits // 8, 1)}").tolist()
    assert list(map(int, program.run(runtime=False).split())) == expected


def test_narrow_indices_are_unsigned(program):
    array = np.zeros((2, 256), np.float32)
    array[1, 56:] = np.arange(1, 201)
    tensors = [sparsel.from_dense(array, each, pos_width=8, crd_width=8) for each in ("csr", "coo")]
    x = np.arange(256, dtype=np.float32) % 7
    check_contraction(program, "spmv", "ij,j->i", tensors, [x], array @ x)


def test_a_kernel_runs_on_structured_levels(program):
    """Printing cannot show this: MLIR 22 miscounts the entries of an assembled n:m level."""
    array, x = np.hstack([MATRIX, MATRIX[::-1]]), np.arange(1.0, 9)
    check_contraction(
        program, "spmv", "ij,j->i", [sparsel.from_dense(array, "2:4")], [x], array @ x
    )


def test_whatever_we_write_passes_the_verifier(program):
    texts = []

    @settings(max_examples=300)
    @given(shapes().flatmap(lambda shape: st.tuples(dense_arrays(shape), encodings(shape))))
    def collect(case):
        try:
            texts.append(program.written(sparsel.from_dense(*case), "mlir"))
        except sparsel.DataError as error:
            assert "cannot hold" in error.message

    collect()
    assert len(texts) > 40
    program.tool("mlir-opt", "--split-input-file", text="// -----\n".join(texts))


def test_comments_stay_comments(program, tmp_path):
    tensor = sparsel.from_dense(MATRIX, "csr")
    tensor.comments = ("made here", "a\nbad(", "b\rbad(", "c\x00bad(", "d\x0cbad(")
    text = program.written(tensor, "mlir")
    assert re.match("// ?made here\n", text)
    assert "bad" not in program.tool("mlir-opt", text=text)


@pytest.mark.parametrize(
    ("shape", "spelling", "reason"),
    [
        ((), "coo", "scalar"),
        ((0, 2), "csr", "size 0"),
        ((2**63,), "s", "2^63"),
        ((2, 2), "dia", "diagonal"),
        ((2, 2), "bsr:1x2", "block size of 1"),
        ((2, 2), "(i, j) -> (i // 2 : dense, j : compressed, i % 2 : dense)", "leading"),
        ((1, 1), "dq", "singleton"),
        ((2,), "(i) -> (i mod 2 : dense, i floordiv 2 : compressed)", "mod level"),
        ((2, 2, 2), "uqd", "not soa"),
        ((4,), "(i) -> (i floordiv 4 : compressed, i mod 4 : structured[2, 4])", "structured"),
    ],
)
def test_what_mlir_cannot_take_is_refused(tmp_path, shape, spelling, reason):
    count = int(0 not in shape)
    tensor = sparsel.from_coo(np.zeros((len(shape), count), int), [1.0] * count, shape, spelling)
    with pytest.raises(sparsel.DataError, match=f"cannot hold .*{re.escape(reason)}.*spl"):
        tensor.write(tmp_path / "t.mlir")
    assert not list(tmp_path.iterdir())


def check_contraction(program, kernel, subscripts, tensors, operands, expected):
    """Both MLIR and the sample multiply the operands, and sum over indices not in the result."""
    terms = re.split(",|->", subscripts)
    loops = list(dict.fromkeys("".join(terms)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(term)})>" for term in terms)
    kinds = ", ".join('"parallel"' if loop in terms[-1] else '"reduction"' for loop in loops)
    element = f"{expected.dtype.kind}{8 * expected.itemsize}"
    arguments = ", ".join(f"%p{at}: {element}" for at in range(len(terms)))
    suffix, last = f"{element[0]} %", len(terms) - 1
    steps = [f"%m1 = arith.mul{suffix}p0, %p1 : {element}"]
    steps += [f"%m{at} = arith.mul{suffix}m{at - 1}, %p{at} : {element}" for at in range(2, last)]
    steps += [f"%sum = arith.add{suffix}p{last}, %m{last - 1} : {element}"]
    region = f"{{ ^bb0({arguments}): {' '.join(steps)} linalg.yield %sum : {element} }}"
    operation = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    check_kernel(program, kernel, operation, region, tensors, operands, expected)


def check_kernel(program, kernel, operation, region, tensors, operands, expected):
    element = f"{expected.dtype.kind}{8 * expected.itemsize}"
    vector = f"vector<{'x'.join(map(str, expected.shape))}x{element}>"
    for tensor in tensors:
        with tiny_chunks(size=7):
            computed = KERNELS[kernel](tensor, *operands)
        assert computed.dtype == expected.dtype
        np.testing.assert_allclose(computed, expected, rtol=1e-6)

        values, types = zip(program.assemble(tensor), *map(program.constant, operands), strict=True)
        out, type_ = program.constant(np.zeros_like(expected))
        result = program.value(
            f"{operation} ins({', '.join(values)} : {', '.join(types)}) "
            f"outs({out} : {type_}) {region} -> {type_}"
        )
        origin = ", ".join([program.index(0)] * expected.ndim)
        zero = program.value(f"arith.constant {expected.dtype.type(0)} : {element}")
        read = program.value(f"vector.transfer_read {result}[{origin}], {zero} : {type_}, {vector}")
        program.body.append(f"vector.print {read} : {vector}")
    printed = np.array(re.findall(r"[^\s(),]+", program.run(runtime=False)), float)
    wanted = np.tile(expected.reshape(-1), len(tensors))
    np.testing.assert_allclose(printed, wanted, rtol=1e-5)  # MLIR prints six digits.


def wide(shared, dtype):
    tensor = sparsel.read(shared / "corpus/llvm/wide.mtx")
    coords, values = tensor.to_coo()
    values = np.where(values % 2, -values, values)
    return [
        sparsel.from_coo(coords, values, tensor.shape, spelling, dtype=dtype)
        for spelling in ("csr", "dcsc", "coo", SOA, LOOSE, "bsr:2x2", STRIPS)
    ]


def test_matrix_times_vector(program, shared):
    x, expected = np.arange(1, 257, dtype=np.int32), np.array([889, 1514, -21, -3431], np.int32)
    check_contraction(program, "spmv", "ij,j->i", wide(shared, "i32"), [x], expected)


def test_matrix_times_matrix(program, shared):
    rows = [(3548, 3550, 3552, 3554), (6052, 6053, 6054, 6055), (-56, -63, -70, -77)]
    expected = np.array([*rows, (-13704, -13709, -13714, -13719)], float)
    b = np.arange(1024.0).reshape(256, 4)
    check_contraction(program, "spmm", "ik,kj->ij", wide(shared, "f64"), [b], expected)


def test_mttkrp(program, shared):
    path = shared / "corpus/llvm/mttkrp_b.tns"
    tensors = [sparsel.read(path, each) for each in ("csf", "csf:2,0,1", "coo", "dsd")]
    factors = [np.arange(5.0 * size).reshape(size, 5) for size in tensors[0].shape[1:]]
    expected = np.einsum("ikl,kj,lj->ij", tensors[0].to_dense(), *factors)
    check_contraction(program, "mttkrp", "ikl,kj,lj->ij", tensors, factors, expected)


def test_sampled_dense_dense_product(program, shared):
    path = shared / "corpus/llvm/test.mtx"
    tensors = [sparsel.read(path, each, dtype="f32") for each in ("csr", "dcsc", "coo")]
    a = np.arange(50, dtype=np.float32).reshape(5, 10)
    b = np.arange(50, dtype=np.float32).reshape(10, 5) % 7
    expected = np.einsum("ij,ik,kj->ij", tensors[0].to_dense(), a, b)
    check_contraction(program, "sddmm", "ij,ik,kj->ij", tensors, [a, b], expected)


def test_convolution(program):
    image, filters = np.full((3, 3, 8, 8), 2, np.float32), np.full((1, 3, 3, 3), 2, np.float32)
    image[0, 0, 0, 3] = 10
    expected = np.full((3, 1, 6, 6), 108, np.float32)
    expected[0, 0, 0, 1:4] = 124
    tensors = [sparsel.from_dense(image, each) for each in ("CDCD", "CCCC", "DDDC")]
    check_kernel(program, "convolve", "linalg.conv_2d_nchw_fchw", "", tensors, [filters], expected)


def test_the_sample_runs_by_itself(tmp_path):
    command = [sys.executable, SAMPLES / "kernels.py"]
    printed = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    matrix = sparsel.read(SAMPLES / "matrix.mtx").to_dense()
    assert f"spmv:\n{matrix @ np.arange(1, matrix.shape[1] + 1)}\n" in printed.stdout


@pytest.mark.parametrize("widths", ["posWidth = 0, crdWidth = 0", "posWidth = 32, crdWidth = 0"])
@pytest.mark.parametrize(
    "levels", ["i : dense, j : compressed", "i : compressed(nonunique), j : singleton"]
)
def test_a_width_of_0_keeps_the_pasted_type(tmp_path, levels, widths):
    pasted = f"#sparse_tensor.encoding<{{ map = (i, j) -> ({levels}), {widths} }}>"
    program, type_ = Program(tmp_path), f"tensor<4x4xf64, {pasted}>"
    text = program.written(sparsel.from_dense(MATRIX, pasted), "mlir")
    text += f"func.func @use() {{\n %t = call @tensor() : () -> {type_}\n return\n}}"
    done = subprocess.run([PREFIX / "bin/mlir-opt"], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "xindex>" in text


@pytest.mark.filterwarnings("error")
def test_a_pasted_attribute_that_gains_widths_warns(tmp_path):
    pasted = "#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>"
    tensor, path = sparsel.from_dense(MATRIX), tmp_path / "a.mlir"
    with pytest.warns(sparsel.SparselWarning, match="add posWidth = 0, crdWidth = 0 to keep"):
        tensor.write(path, encoding=pasted)
    assert "posWidth = 32, crdWidth = 32" in path.read_text()
    tensor.write(path, encoding="csr")
    tensor.write(path, encoding=pasted, pos_width=32, crd_width=8)


@pytest.mark.filterwarnings("ignore:.*six digits")
@pytest.mark.parametrize("runtime", [True, False])
def test_we_read_what_mlir_prints(program, runtime):
    wide = np.zeros((2, 256))
    wide[1, [3, 200, 255]] = 1.5
    tensors = [
        sparsel.from_dense(wide, "csr", pos_width=8, crd_width=8),
        sparsel.from_dense(MATRIX * (1 - 2j), "csc", pos_width=64, crd_width=64),
        *(sparsel.from_dense(MATRIX, each) for each in ("coo", "bsr:2x2", LOOSE)),
    ]
    for tensor in tensors:
        program.show(*program.assemble(tensor))
    (path := program.folder / "printed").write_text(program.run(runtime))
    for number, tensor in enumerate(tensors):
        back = sparsel.read(path, tensor.encoding, member=number)
        assert back.layout == tensor.layout and sparsel.diff(back, tensor).same


def test_mlir_reads_an_explicit_value_as_we_mean_it(program):
    printed = {
        ("f64", 1e22): "1.000000e+22 : f64",
        ("f32", np.inf): "0x7F800000 : f32",
        ("bf16", 0.1): "1.000980e-01 : bf16",
        ("u8", 255): "-1 : i8",
        ("bool", 1): "true",
        ("pattern", 1): "1.000000e+00 : f64",
        ("c64", 0.5): "#complex.number<:f32 5.000000e-01, 0.000000e+00> : complex<f32>",
    }
    for dtype, value in printed:
        stated = "0x7FF0000000000000 : f64" if value == np.inf else value
        encoding = f"map = (i) -> (i : compressed), explicitVal = {stated}"
        program.assemble(sparsel.from_dense(np.array([0, value]), encoding, dtype=dtype))
    text = program.tool("mlir-opt", text="\n".join(program.top))
    assert sorted(re.findall(r"explicitVal = (.*) \}>", text)) == sorted(printed.values())
