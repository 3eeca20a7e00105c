"""Value types."""

from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias

from sparsel.model.errors import unknown_name

if TYPE_CHECKING:
    import numpy as np

    TypeName: TypeAlias = "str | type | np.dtype[Any] | ValueType"
else:
    TypeName = Any  # In a TypedDict, a quoted type would start Python's compiler, which is slow.

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"


class ValueType:
    """A value type. It equals any of its names and its NumPy type, and `numpy.dtype` accepts it."""

    __slots__ = ("code", "descr", "itemsize", "kind", "name")

    def __init__(self, code: int, name: str, carrier: str) -> None:
        size = int(carrier[1:])
        self.code = code  # The spl_type.
        self.name = name
        self.descr = f"{'|' if size == 1 else '<'}{carrier}"  # The carrier, as .npy spells it.
        self.kind = {"bf16": "f", "pattern": "p"}.get(name, carrier[0])
        self.itemsize = 0 if name == "pattern" else size

    @property
    def carrier(self) -> "np.dtype[Any]":
        """How arrays hold it: bf16 as its bits, so that only users of bf16 load ml_dtypes."""
        import numpy as np

        return np.dtype(self.descr)

    @property
    def carrier_name(self) -> str:
        """NumPy's name for the carrier, without loading NumPy."""
        kind = {"f": "float", "i": "int", "u": "uint", "c": "complex"}.get(self.descr[1])
        return f"{kind}{8 * int(self.descr[2:])}" if kind else "bool"

    @property
    def dtype(self) -> "np.dtype[Any]":
        """The NumPy type of the values. A pattern's 1s are float64, as in SciPy."""
        import numpy as np

        if self.name == "bf16":
            import ml_dtypes

            bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return bfloat16
        return np.dtype(np.float64) if self.name == "pattern" else self.carrier

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return repr(self.name)

    def __eq__(self, other: object) -> bool:
        return self is other or _find(other) is self

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return value_type, (self.name,)


_CARRIERS = {
    **{"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "u2"},
    **{f"{sign}{8 * size}": f"{sign}{size}" for sign in "iu" for size in (8, 4, 2, 1)},
    **{"bool": "b1", "c128": "c16", "c64": "c8", "pattern": "u1"},
}
TYPES = {name: ValueType(code, name, _CARRIERS[name]) for code, name in enumerate(_CARRIERS)}
F64, I64, U64 = TYPES["f64"], TYPES["i64"], TYPES["u64"]
BOOL, C128, PATTERN = TYPES["bool"], TYPES["c128"], TYPES["pattern"]

_ALIASES = {
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"{word}{bits}": f"i{bits}" for word in ("int", "si") for bits in (8, 16, 32, 64)},
    **{f"{word}{bits}": f"u{bits}" for word in ("uint", "ui") for bits in (8, 16, 32, 64)},
    **{"bfloat16": "bf16", "half": "f16", "single": "f32", "double": "f64", "float": "f64"},
    **{"complex128": "c128", "complex<f64>": "c128", "complex": "c128"},
    **{"complex64": "c64", "complex<f32>": "c64"},
    **{"int": "i64", "index": "i64", "i1": "bool", "bool_": "bool"},
}


def _find(spelling: Any) -> ValueType | None:
    if isinstance(spelling, ValueType):
        return spelling
    if spelling is None:
        return None
    if not isinstance(spelling, str):
        import numpy as np

        if not isinstance(spelling, type | np.dtype):
            return None
        spelling = np.dtype(spelling).name
    name = spelling.lower().replace(" ", "")
    return TYPES.get(_ALIASES.get(name, name))


def value_type(spelling: Any) -> ValueType:
    """Return the type for one of our names, NumPy's or MLIR's, or for a NumPy type."""
    found = _find(spelling)
    if found is None:
        raise unknown_name("value type", str(spelling), TYPES)
    return found


def _promote(a: ValueType, b: ValueType) -> ValueType:
    if a is b or b is PATTERN:
        return a
    if a is PATTERN:
        return b
    if {a.kind, b.kind} == {"i", "u"} and U64 in (a, b):
        return I64  # NumPy would go to a double. A value that does not fit is refused instead.
    import numpy as np

    single = TYPES["f32"]
    return value_type(
        np.result_type(*(single.carrier if t == "bf16" else t.carrier for t in (a, b)))
    )


def integer_type(size: int, signed: bool = False) -> ValueType:
    return TYPES[f"{'i' if signed else 'u'}{8 * size}"]


def common_type(types: Iterable[ValueType]) -> ValueType:
    """Return the type that holds values of all these types."""
    return reduce(_promote, types)
