"""What is asked of a result, and what that rules out before any entry is read."""

from collections.abc import Iterable
from typing import TypedDict

from sparsel.encodings.encoding import (
    Encoding,
    check_crd_width,
    check_width,
    expand_file,
    fit_blocks,
    holds_duplicates,
)
from sparsel.encodings.levels import Level
from sparsel.model.dtypes import F64, TypeName, ValueType, value_type
from sparsel.model.errors import DataError, EncodingError, UsageError, choose
from sparsel.model.labels import Dimension, Names, find_permutation
from sparsel.model.shapes import Outline
from sparsel.model.tuples import NamedTuple
from sparsel.pipeline.sorting import DUPLICATES

ZEROS = ("auto", "keep", "drop")


class Rules(TypedDict, total=False):
    zeros: str
    duplicates: str | None


class Merging(Rules, total=False):
    dtype: TypeName | None


class Shaping(Rules, total=False):
    pos_width: int | None
    crd_width: int | None
    pad: bool


class Options(Merging, Shaping, total=False):
    """The keywords of every call that makes a tensor."""


class WritingOptions(Options, total=False):
    """The keywords of every call that writes a tensor."""

    encoding: str | Encoding | None


class Target(NamedTuple):
    """What is asked of a result."""

    encoding: str | Encoding | None = None
    dtype: ValueType | None = None
    pos_width: int | None = None
    crd_width: int | None = None
    zeros: str = "auto"
    pad: bool = False
    duplicates: str | None = None

    @classmethod
    def checked(
        cls,
        encoding: str | Encoding | None = None,
        *,
        dtype: "TypeName | None" = None,
        pos_width: int | None = None,
        crd_width: int | None = None,
        zeros: str = "auto",
        pad: bool = False,
        duplicates: str | None = None,
    ) -> "Target":
        """Refuse a bad option now, rather than after reading a large file."""
        levels: tuple[Level, ...] = ()
        if encoding is not None:
            encoding = expand_file(encoding) if isinstance(encoding, str) else encoding
            levels = Encoding.parse(_in_any_order(encoding)).levels
        check_width(pos_width)
        check_crd_width(crd_width, levels)
        chosen_type = None if dtype is None else value_type(dtype)
        zeros = choose("choice of zeros", zeros, ZEROS)
        if duplicates is not None:
            duplicates = choose("choice of duplicates", duplicates, DUPLICATES)
        return cls(encoding, chosen_type, pos_width, crd_width, zeros, pad, duplicates)

    @property
    def stated_widths(self) -> tuple[int | None, int | None]:
        """In options or in the encoding."""
        encoding = Encoding.parse(_in_any_order(self.encoding or "coo"))
        return self.pos_width or encoding.pos_width, self.crd_width or encoding.crd_width

    @property
    def is_pasted(self) -> bool:
        """Whether the encoding was given as an MLIR attribute."""
        return isinstance(self.encoding, str) and "<{" in self.encoding.replace(" ", "")

    @property
    def uses_names(self) -> bool:
        """Whether its levels are ordered by dimensions' names, as in `csf:movie,user,time`."""
        return bool(_named_order(self.encoding))

    def numbered(self, names: Names) -> "Target":
        if not (order := _named_order(self.encoding)):
            return self
        return self._replace(encoding=_ordered(self.encoding, find_permutation(order, names)))

    def parsed(self, rank: int) -> Encoding:
        """The encoding that was asked for, or else coo."""
        spelling = "coo" if self.encoding is None else self.encoding
        if self.duplicates == "keep" and rank == 1 and str(spelling).lower() == "coo":
            spelling = "u"  # A vector's coo has one level, which is otherwise unique.
        return Encoding.parse(spelling, rank)

    def result_type(self, source: ValueType) -> ValueType:
        """Means of integers are f64 even if all are whole, so that no entry decides the type."""
        return self.dtype or (F64 if self.duplicates == "mean" and source.kind in "iub" else source)

    def expect(self, source: Outline) -> tuple[Outline, Encoding | None]:
        """The result's outline and encoding, as far as they are settled. Refuses the impossible."""
        outline = Outline(source.rank, source.shape, self.result_type(source.dtype))
        if self.duplicates in ("min", "max") and outline.dtype.kind == "c":
            raise DataError(
                f"complex duplicates have no {self.duplicates}", hint="use sum, first or last"
            )
        if self.uses_names:
            return outline._replace(shape=None), None
        if self.encoding is None:  # The input's may be kept, and have blocks to pad.
            return (outline._replace(shape=None) if self.pad else outline), None
        encoding = self.parsed(source.rank)
        if source.shape is not None:
            outline = Outline(
                source.rank, fit_blocks(encoding, source.shape, self.pad), outline.dtype
            )
        if self.duplicates == "keep" and not holds_duplicates(encoding):
            raise EncodingError(
                "duplicates can be kept only in a nonunique encoding", hint="use -e coo"
            )
        return outline, encoding


def check_mergeable(target: Target) -> None:
    if target.duplicates == "keep":
        raise UsageError(
            "duplicates cannot be kept where entries are merged",
            hint="give --duplicates another rule, or leave it out",
        )


def _named_order(encoding: str | Encoding | None) -> list[Dimension]:
    """The order at the end of a short encoding, if it has a name in it."""
    if not isinstance(encoding, str) or "," not in encoding or "->" in encoding:
        return []
    start, _, order = encoding.rpartition(":")
    words = [word.strip() for word in order.split(",")]
    if not (start and all(words) and any(map(str.isalpha, order))) or "," not in order:
        return []
    return [int(word) if word.isdecimal() and len(word) < 20 else word for word in words]


def _ordered(encoding: str | Encoding | None, order: Iterable[int]) -> str:
    return f"{str(encoding).rpartition(':')[0]}:{','.join(map(str, order))}"


def _in_any_order(encoding: str | Encoding) -> str | Encoding:
    """One that can be parsed before the names are known."""
    order = _named_order(encoding)
    return _ordered(encoding, range(len(order))) if order else encoding
