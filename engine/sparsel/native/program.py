"""A change of coordinates, as the program that C runs."""

from array import array

from sparsel.model.tuples import NamedTuple

_WRAP = 2**64


class Op(NamedTuple):
    """One spl_op; csrc/batches/interface.h says what each code does with its members."""

    code: str
    out: int
    a: int = 0
    b: int = 0
    x: int = 0
    table: "array[int] | None" = None


class Remap:
    """A program from a chunk's columns to `outputs`, the registers that hold the coordinates.

    The functions below leave their argument as it is, and return a longer program.
    """

    def __init__(self, columns: int) -> None:
        self.ops: list[Op] = []
        self.outputs = list(range(columns))
        self.registers = columns

    def copy(self) -> "Remap":
        other = Remap(self.registers)
        other.ops, other.outputs = list(self.ops), list(self.outputs)
        return other

    @property
    def filters(self) -> bool:
        return any(op.code == "KEEP_BELOW" for op in self.ops)

    def emit(
        self,
        code: str,
        a: int = 0,
        b: int = 0,
        x: int = 0,
        table: "array[int] | None" = None,
        results: int = 1,
    ) -> int:
        """Append an operation, and return the first register of its results."""
        self.ops.append(Op(code, self.registers, a, b, x % _WRAP, table))
        self.registers += results
        return self.registers - results

    def offset(self, a: int, amount: int) -> int:
        return self.emit("OFFSET", a, x=amount) if amount else a

    def scale_add(self, a: int, scale: int, b: int) -> int:
        return self.emit("SCALE_ADD", a, b, scale)

    def divide(self, a: int, divisor: int) -> tuple[int, int]:
        quotient = self.emit("DIVIDE", a, x=max(divisor, 1), results=2)
        return quotient, quotient + 1

    def keep_below(self, a: int, limit: int) -> None:
        self.emit("KEEP_BELOW", a, x=limit)
