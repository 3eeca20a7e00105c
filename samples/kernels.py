"""Five kernels on `iter_entries`. None of them knows how its tensor is stored."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sparsel

Dense = NDArray[Any]


def spmv(a: sparsel.Tensor, x: Dense) -> Dense:
    """y[i] = sum of a[i, j] x[j]"""
    y = np.zeros(a.shape[0], np.result_type(a.dtype, x))
    for (i, j), values in a.iter_entries():
        np.add.at(y, i, values * x[j])
    return y


def spmm(a: sparsel.Tensor, b: Dense) -> Dense:
    """c[i, j] = sum of a[i, k] b[k, j]"""
    c = np.zeros((a.shape[0], b.shape[1]), np.result_type(a.dtype, b))
    for (i, k), values in a.iter_entries():
        np.add.at(c, i, values[:, None] * b[k])
    return c


def mttkrp(b: sparsel.Tensor, c: Dense, d: Dense) -> Dense:
    """a[i, j] = sum of b[i, k, l] c[k, j] d[l, j]"""
    a = np.zeros((b.shape[0], c.shape[1]), np.result_type(b.dtype, c, d))
    for (i, second, third), values in b.iter_entries():
        np.add.at(a, i, values[:, None] * c[second] * d[third])
    return a


def sddmm(s: sparsel.Tensor, a: Dense, b: Dense) -> Dense:
    """x[i, j] = s[i, j] times the sum of a[i, k] b[k, j]"""
    x = np.zeros(s.shape, np.result_type(s.dtype, a, b))
    for (i, j), values in s.iter_entries():
        np.add.at(x, (i, j), values * (a[i] * b.T[j]).sum(axis=1))
    return x


def convolve(image: sparsel.Tensor, filters: Dense) -> Dense:
    """out[n, f, y, x] = sum of image[n, c, y + p, x + q] filters[f, c, p, q]"""
    count, _, height, width = filters.shape
    rows, columns = image.shape[2] - height + 1, image.shape[3] - width + 1
    out = np.zeros((image.shape[0], rows, columns, count), np.result_type(image.dtype, filters))
    for (n, c, h, w), values in image.iter_entries():
        for p, q in np.ndindex(height, width):
            y, x = h - p, w - q
            hit = (y >= 0) & (y < rows) & (x >= 0) & (x < columns)
            products = values[hit, None] * filters[:, c[hit], p, q].T
            np.add.at(out, (n[hit], y[hit], x[hit]), products)
    return out.transpose(0, 3, 1, 2)


def main() -> None:
    matrix = sparsel.read(Path(__file__).with_name("matrix.mtx"), "csr")
    visits = sparsel.read(Path(__file__).with_name("visits.tns"), "csf")
    rows, columns = matrix.shape
    factors = [np.ones((size, 2)) for size in visits.shape[1:]]
    results = {
        "spmv": spmv(matrix, np.arange(1, columns + 1)),
        "spmm": spmm(matrix.convert("dcsc"), np.ones((columns, 2))),
        "mttkrp": mttkrp(visits, *factors),
        "sddmm": sddmm(matrix, np.ones((rows, 2)), np.ones((2, columns))),
        "convolve": convolve(matrix.reshape((1, 1, rows, columns), "CDCD"), np.ones((1, 1, 2, 2))),
    }
    for name, result in results.items():
        print(f"{name}:\n{result}\n")


if __name__ == "__main__":
    main()
