"""Numbers as MLIR's attributes spell them, such as `0x20`, `1.0 : f32` and `true`."""

import math
import re
import struct

from sparsel.model.dtypes import BOOL, C128, F64, I64, TYPES, U64, ValueType
from sparsel.model.errors import UsageError, quote
from sparsel.model.tuples import NamedTuple
from sparsel.native.scalars import cast_scalar

Scalar = int | float | complex

_LITERAL = r"(?:[-+] ?)?(?:0x[0-9a-fA-F]{1,32}|(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_INTEGER_TYPE = r"(?:[su]?i|u)[1-9][0-9]{0,2}|index"
_FLOAT_TYPE = r"bf16|tf32|f(?:16|32|64|80|128|[468]E\w+)"
_REAL = rf"({_LITERAL}|true|false)(?: ?: ?({_INTEGER_TYPE}|{_FLOAT_TYPE}))?"
_COMPLEX = (
    rf"#complex(?:\.number ?<|<number ?<) ?: ?({_FLOAT_TYPE}) ?({_LITERAL}) ?, ?({_LITERAL}) ?>>?"
    r"(?: ?: ?complex ?< ?\1 ?>)?"
)
_WIDEST = {"f": F64, "c": C128, "i": I64, "u": U64, "b": U64}
_PART_TYPES = {"c128": "f64", "c64": "f32"}


class Number(NamedTuple):
    value: Scalar  # As written, and not yet rounded to the type.
    type: str  # MLIR's name. A complex number has that of its parts.

    @classmethod
    def parse(cls, text: str) -> "Number":
        try:
            if match := re.fullmatch(_COMPLEX, text):
                # MLIR reads the bits of a part as a double's, but prints them in the part's type.
                parts = (
                    _float(each, "f64" if len(each) >= 18 else match[1])
                    for each in match.groups()[1:]
                )
                return cls(complex(*parts), match[1])
            if match := re.fullmatch(_REAL, text):
                return cls._real(*match.groups())
        except (ValueError, OverflowError):
            raise UsageError(f"{quote(text)} is not a number of its type") from None
        raise UsageError(
            f"{quote(text)} is not a number",
            hint="for example 1, 1.0 : f32, 0x3F800000 : f32 or #complex.number<:f32 1.0, 0.0>",
        )

    @classmethod
    def _real(cls, literal: str, type_: str | None) -> "Number":
        if literal in ("true", "false"):
            literal, type_ = str(int(literal == "true")), type_ or "i1"
        is_whole = "x" in literal or not re.search("[.eE]", literal)
        type_ = re.sub(r"^u(?!i)", "ui", type_ or ("i64" if is_whole else "f64"))
        if re.fullmatch(_FLOAT_TYPE, type_):
            return cls(_float(literal, type_), type_)
        literal = literal.replace(" ", "")
        value = int(literal, 16 if "x" in literal else 10) if is_whole else float(literal)
        half = 2 ** (_bits(type_) - 1)
        least, limit = 0 if type_[0] == "u" else -half, half if type_[0] == "s" else 2 * half
        if value != int(value) or not least <= value < limit:
            raise ValueError
        return cls(abs(int(value)) if type_ == "i1" else int(value), type_)

    @classmethod
    def of_bytes(cls, data: bytes, dtype: ValueType) -> "Number":
        """A value of a tensor, with the fewest digits that give it back."""
        value = _unpacked(data, dtype)
        name = _PART_TYPES.get(dtype.name, dtype.name)
        if isinstance(value, complex):
            return cls(complex(_shortened(value.real, name), _shortened(value.imag, name)), name)
        if isinstance(value, float):
            return cls(_shortened(value, name), name)
        return cls(value, "i1" if dtype is BOOL else name.replace("u", "ui"))

    @property
    def typed_value(self) -> Scalar:
        """What it is to MLIR, which rounds a float to its type and gives `i8` a sign."""
        value = self.value
        if isinstance(value, complex):
            return complex(_rounded(value.real, self.type), _rounded(value.imag, self.type))
        if isinstance(value, float):
            return _rounded(value, self.type)
        half: int = 2 ** (_bits(self.type) - 1)
        return (value + half) % (2 * half) - half if self.type[0] == "i" and half > 1 else value

    def readings(self, dtype: ValueType) -> list[bytes]:
        """The values of `dtype` that it may stand for.

        Its own type only says how it was spelled, so `0.1 : f32` suits the double 0.1 too. To MLIR
        `-1 : i8` is also the unsigned 255.
        """
        values = [self.typed_value, self.value]
        if dtype.kind == "u" and self.type == f"i{8 * dtype.itemsize}":
            values.append(int(self.value.real) % 256**dtype.itemsize)
        packed = (_packed(value, dtype) for value in values)
        return list(dict.fromkeys(each for each in packed if each is not None))

    @property
    def literal(self) -> str:
        """For a message."""
        return str(self.value).strip("()")

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, complex):
            parts = ", ".join(_spelled(each, "f64") for each in (value.real, value.imag))
            return f"#complex.number<:{self.type} {parts}> : complex<{self.type}>"
        if isinstance(value, float):
            return f"{_spelled(value, self.type)} : {self.type}"
        return str(bool(value)).lower() if self.type == "i1" else f"{value} : {self.type}"


def _bits(integer_type: str) -> int:
    return 64 if integer_type == "index" else int(integer_type.lstrip("sui"))


def _float(literal: str, type_: str) -> float:
    """A hexadecimal literal gives the bits."""
    literal = literal.replace(" ", "")
    if "x" not in literal:
        if math.isinf(value := float(literal)) or math.isinf(_rounded(value, type_)):
            raise OverflowError
        return value
    if not (bits := int(literal, 16)):
        return 0.0
    if type_ not in TYPES:
        raise UsageError(f"sparsel does not know the bits of {type_}", hint="write it in decimal")
    dtype = TYPES[type_]
    return _unpacked(bits.to_bytes(dtype.itemsize, "little"), dtype).real


def _packed(value: Scalar, dtype: ValueType) -> bytes | None:
    """The value as a cast to `dtype` would leave it; None if that refuses it."""
    if isinstance(value, complex):
        return cast_scalar(struct.pack("<dd", value.real, value.imag), C128, dtype)
    if isinstance(value, float):
        return cast_scalar(struct.pack("<d", value), F64, dtype)
    if not -(2**63) <= value < 2**64:
        return None
    data = value.to_bytes(8, "little", signed=value < 0)
    return cast_scalar(data, I64 if value < 0 else U64, dtype)


def _unpacked(data: bytes, dtype: ValueType) -> Scalar:
    wide = cast_scalar(data, dtype, _WIDEST[dtype.kind])
    assert wide is not None
    if dtype.kind == "c":
        return complex(*struct.unpack("<dd", wide))
    if dtype.kind == "f":
        return float(struct.unpack("<d", wide)[0])
    return int.from_bytes(wide, "little", signed=dtype.kind == "i")


def _rounded(value: float, type_: str) -> float:
    dtype = TYPES.get(type_, F64)
    data = _packed(value, dtype)
    return math.inf if data is None else _unpacked(data, dtype).real


def _shortened(value: float, type_: str) -> float:
    shorter = (float(f"{value:.{digits}e}") for digits in range(17))
    return next((each for each in shorter if _rounded(each, type_) == value), value)


def _spelled(value: float, type_: str) -> str:
    """MLIR needs a point in every float, and has no words for those that are not finite."""
    if math.isfinite(value):
        return re.sub(r"^(-?[0-9]+)e", r"\1.0e", repr(value))
    data = _packed(value, TYPES[type_])
    assert data is not None
    return f"0x{data[::-1].hex().upper()}"
