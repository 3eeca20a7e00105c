"""The C header, as compilers see it."""

import shutil
import subprocess

import numpy as np
import pytest

import sparsel
from sparsel.model.dtypes import TYPES
from support import require, tiny_chunks

COMPILERS = {"c99": ["gcc", "-std=c99", "-x", "c"], "c++11": ["g++", "-std=c++11", "-x", "c++"]}
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def compiled(folder, language, *arguments):
    command = COMPILERS[language]
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    done = subprocess.run([*command, *STRICT, *arguments], cwd=folder, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def output_of(folder, language, headers, body):
    """What a program prints, given the body of its `main`."""
    includes = "".join(f'#include "{header}"\n' for header in headers * 2)
    (folder / "main.c").write_text(f"#include <stdio.h>\n{includes}int main(void) {{\n{body}\n}}\n")
    compiled(folder, language, "main.c", "-o", "main")
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout


def hard_values(name):
    dtype = TYPES[name].dtype
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    if name == "bool":
        return np.array([True, False])
    part = {"c128": np.float64, "c64": np.float32}.get(name, dtype)
    size = np.dtype(part).itemsize
    random = np.frombuffer(np.random.default_rng(0).bytes(200 * size), part)
    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1, 1024, 0.1], part)
    bits = np.array([np.inf], part).view(f"u{size}")
    ends = np.concatenate([bits - 1, np.ones_like(bits)]).view(part)  # The greatest and least.
    with np.errstate(invalid="ignore"):
        values = np.concatenate([special, ends, random[~np.isnan(random)][:101]])
    return values.view(dtype)


@pytest.mark.parametrize("language", COMPILERS)
def test_every_value_keeps_its_bits(tmp_path, language):
    names = [name for name in TYPES if name != "pattern"]
    for name in names:
        values = hard_values(name)
        tensor = sparsel.from_coo([np.arange(len(values))], values, (len(values),))
        tensor.write(tmp_path / f"{name}.h")
    body = "".join(
        f"fwrite({name}_values, sizeof *{name}_values, {name.upper()}_VALUES_LENGTH, stdout);\n"
        for name in names
    )
    printed = output_of(tmp_path, language, [f"{name}.h" for name in names], body)
    assert printed == b"".join(hard_values(name).tobytes() for name in names)


# Each calls `add(column, value)` for the entries of `row`. @ and $ stand for the prefixes.
PRODUCTS = {
    "csr": """
        for (int at = @_positions_1[row] - base; at < @_positions_1[row + 1] - base; at++)
            add(@_coordinates_1[at] - base, @_values[at]);""",
    "ell": """
        for (int at = row; at < $_SLOTS * $_DIM_0; at += $_DIM_0)
            if (@_coordinates_1[at] != -1)
                add(@_coordinates_1[at] - base, @_values[at]);""",
    "sell:4": """
        const int32_t *ends = @_positions_1 + row / 4;
        for (int at = ends[0] - base + row % 4; at < ends[1] - base; at += 4)
            if (@_coordinates_1[at] != -1)
                add(@_coordinates_1[at] - base, @_values[at]);""",
    "bell:2": """
        for (int cell = 0; cell < 2 * $_SLOTS; cell++) {
            const int block = @_coordinates_2[row / 2 * $_SLOTS + cell / 2];
            if (block != -1)
                add((block - base) * 2 + cell % 2, @_values[row * 2 * $_SLOTS + cell]);
        }""",
}


@pytest.mark.parametrize("language", COMPILERS)
def test_a_program_multiplies_as_numpy_does(tmp_path, language):
    rng = np.random.default_rng(1)
    matrix = rng.integers(-9, 9, (10, 14)) / 4 * (rng.random((10, 14)) < 0.25)
    matrix[3] = 0
    headers, body = [], "#define add(column, value) sum += (value) * ((column) + 1)\n"
    for encoding, product in PRODUCTS.items():
        for base in (0, 1):
            name = f"m{len(headers)}"
            headers.append(f"{name}.h")
            sparsel.from_dense(matrix).write(
                tmp_path / headers[-1], encoding=encoding, signed=True, output_base=base
            )
            loop = f"""for (int row = 0; row < $_DIM_0; row++) {{
                const int base = $_INDEX_BASE;
                double sum = 0;
                {{{product}}}
                printf("%.17g\\n", sum);
            }}\n"""
            body += loop.replace("@", name).replace("$", name.upper())
    sums = np.array(output_of(tmp_path, language, headers, body).split(), float).reshape(-1, 10)
    assert sums.tolist() == [(matrix @ np.arange(1, 15)).tolist()] * len(headers)


@pytest.mark.parametrize("language", COMPILERS)
def test_odd_tensors_names_and_comments_compile_by_themselves(tmp_path, language):
    commented = sparsel.from_dense(np.eye(2), "dia")
    commented.comments = (
        "*/ oops /* /*/",
        "a last backslash \\",
        "trigraphs ??/",
        "*\\\n/ #error joined",
        "*??/\r/ \u202e turned \udcff \0 é",
    )
    tensors = {
        "comments.h": commented,
        "2 é-*.h": sparsel.from_dense(np.zeros((0, 3)), "csr"),
        "int.h": sparsel.from_dense(np.float32(2)),
        "_pattern.h": sparsel.from_coo([[2**63 - 2]], None, (2**63 - 1,)),
    }
    for name, tensor in tensors.items():
        tensor.write(tmp_path / name)
    compiled(tmp_path, language, "-fsyntax-only", *tensors)
    empty = (tmp_path / "2 é-*.h").read_text()
    assert "#define TENSOR_2_____VALUES_LENGTH 0\n" in empty
    assert "static const double tensor_2_____values[1] = {\n    0," in empty
    assert "tensor__pattern_coordinates_0[1]" in (tmp_path / "_pattern.h").read_text()


def test_standard_output_has_the_prefix_tensor(capfd):
    sparsel.from_dense(np.array([[1, 0, 2], [0, 3j, 0]]), "csr").write("-", "c", output_base=1)
    text = capfd.readouterr().out
    macros = [line.split()[1:] for line in text.splitlines() if line.startswith("#define TENSOR_")]
    assert {name.removeprefix("TENSOR_"): int(number) for name, number in macros} == {
        **{"RANK": 2, "DIM_0": 2, "DIM_1": 3, "ENTRIES": 3, "INDEX_BASE": 1},
        **{"POSITIONS_1_LENGTH": 3, "COORDINATES_1_LENGTH": 3, "VALUES_LENGTH": 6},
    }
    assert "static const int32_t tensor_positions_1[3] = {\n    1, 3, 4,\n};" in text


def test_pieces_never_change_a_byte(tmp_path):
    tensor, path = sparsel.from_dense(np.arange(77.0).reshape(7, 11) % 3), tmp_path / "a.h"
    tensor.write(path, encoding="csc")
    whole = path.read_bytes()
    with tiny_chunks():
        tensor.write(path, encoding="csc")
    assert path.read_bytes() == whole
