"""MLIR's runtime library reading a matrix into CSR, timed inside the compiled program."""

import os
import subprocess
from pathlib import Path

PREFIX = Path(os.environ.get("MLIR_PREFIX", "/usr/lib/llvm-22"))
_PROGRAM = """
#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
llvm.mlir.global internal constant @name("matrix.mtx\\00")
func.func private @rtclock() -> f64
func.func @main() {
  %name = llvm.mlir.addressof @name : !llvm.ptr
  %start = call @rtclock() : () -> f64
  %matrix = sparse_tensor.new %name : !llvm.ptr to tensor<?x?xf64, #csr>
  %stop = call @rtclock() : () -> f64
  %seconds = arith.subf %stop, %start : f64
  %entries = sparse_tensor.number_of_entries %matrix : tensor<?x?xf64, #csr>
  vector.print %seconds : f64
  vector.print %entries : index
  return
}
"""


def is_installed() -> bool:
    return (PREFIX / "bin" / "mlir-runner").exists()


def read_seconds(matrix: Path) -> float:
    link = matrix.with_name("matrix.mtx")
    link.unlink(missing_ok=True)
    link.symlink_to(matrix.name)
    lowered = subprocess.check_output(
        [PREFIX / "bin" / "mlir-opt", "--sparsifier"], input=_PROGRAM, text=True
    )
    library = min((PREFIX / "lib").glob("libmlir_c_runner_utils.*"))
    options = ["-O3", "-entry-point-result=void", f"-shared-libs={library}"]
    printed = subprocess.check_output(
        [PREFIX / "bin" / "mlir-runner", *options], input=lowered, text=True, cwd=link.parent
    )
    return float(printed.split()[0])
