"""What a tensor's dimensions, slices and values are called."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from sparsel.model.errors import DataError, UsageError, quote
from sparsel.model.shapes import check_dimension, check_permutation
from sparsel.model.tuples import NamedTuple

Dimension = int | str  # Its number, or its name.
Names = tuple[str | None, ...]  # One for each dimension.


class Labels:
    """One for each coordinate of a dimension, laid out as Arrow's int64 or large_string is.

    Without `text`, `numbers` are the labels. With it, they are where each label starts in that
    UTF-8, from 0, and then where the last one ends. `native.label_ops.take` picks some.
    """

    def __init__(self, numbers: memoryview, text: memoryview | None = None) -> None:
        self.numbers = numbers.cast("B").cast("q")
        self.text = None if text is None else text.cast("B")

    @classmethod
    def of(cls, items: Sequence[Any]) -> "Labels":
        """From strings or from integers. No labels at all count as integers."""
        from array import array

        try:
            if items and isinstance(items[0], str):
                encoded = list(map(str.encode, items))
                offsets = array("q", accumulate(map(len, encoded), initial=0))
                return cls(memoryview(offsets), memoryview(b"".join(encoded)))
            if bool not in set(map(type, items)):
                return cls(memoryview(array("q", items)))
        except UnicodeEncodeError as error:
            raise DataError(f"the label {error.object[:60]!a} is not valid Unicode") from None
        except OverflowError:
            raise DataError("integer labels must fit 64 signed bits", hint="use text") from None
        except TypeError:
            pass
        kinds = ", ".join(sorted(kind.__name__ for kind in set(map(type, items))))
        raise DataError(f"labels must be all text or all integers, but these are of {kinds}")

    def __len__(self) -> int:
        return len(self.numbers) - (self.text is not None)

    def __getitem__(self, coordinate: int) -> int | str:
        at = range(len(self))[coordinate]
        if self.text is None:
            return self.numbers[at]
        return str(self.text[self.numbers[at] : self.numbers[at + 1]], "utf-8")

    def tolist(self, start: int = 0, stop: int | None = None) -> list[Any]:
        stop = len(self) if stop is None else min(stop, len(self))
        if self.text is None:
            return self.numbers[start:stop].tolist()
        places = map(slice, self.numbers[start:stop], self.numbers[start + 1 : stop + 1])
        return list(map(bytes.decode, map(bytes, map(self.text.__getitem__, places))))

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + len(self.text or b"")

    def __eq__(self, other: object) -> bool:
        """The integer 7 is not the text 7."""
        if not isinstance(other, Labels):
            return NotImplemented
        if other is self or not (len(self) or len(other)):
            return True
        return self.numbers == other.numbers and self.text == other.text

    def __hash__(self) -> int:
        return len(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (bytes(self.numbers), None if self.text is None else bytes(self.text))

    def __repr__(self) -> str:
        return f"<{len(self):,} labels from {self.tolist(0, 3)}>"


def _from_bytes(numbers: bytes, text: bytes | None) -> Labels:
    return Labels(memoryview(numbers), None if text is None else memoryview(text))


class LabelSample(NamedTuple):
    """The two ends of a dimension's `size` labels, for a report."""

    size: int
    first: list[int | str]
    last: list[int | str]

    @classmethod
    def of(cls, labels: Labels) -> "LabelSample":
        return cls(len(labels), labels.tolist(0, 3), labels.tolist(max(len(labels) - 2, 3)))


class Labelling(NamedTuple):
    """An item for each dimension. A tensor with no name and no label has None for its labelling."""

    names: Names
    labels: tuple[Labels | None, ...]
    value_name: str | None = None

    @classmethod
    def of(
        cls,
        names: Iterable[str | None],
        labels: Iterable[Labels | None],
        value_name: str | None = None,
    ) -> "Labelling | None":
        made = cls(tuple(names), tuple(labels), value_name)
        return made if made.has_names or made.has_labels or value_name is not None else None

    @classmethod
    def blank(cls, rank: int) -> "Labelling":
        return cls((None,) * rank, (None,) * rank)

    @property
    def has_names(self) -> bool:
        return any(name is not None for name in self.names)

    @property
    def has_labels(self) -> bool:
        return any(labels is not None for labels in self.labels)

    @property
    def nbytes(self) -> int:
        return sum(labels.nbytes for labels in self.labels if labels is not None)

    def samples(self) -> tuple[LabelSample | None, ...]:
        return tuple(None if each is None else LabelSample.of(each) for each in self.labels)

    def with_labels(
        self, dimension: int, labels: Labels | None, name: str | None = None
    ) -> "Labelling | None":
        """With no `name`, the dimension keeps the one that it has."""
        names, every = list(self.names), list(self.labels)
        every[dimension] = labels
        names[dimension] = names[dimension] if name is None else name
        return Labelling.of(names, every, self.value_name)


class Origin(NamedTuple):
    """Where the slices of a result's dimension were: at `coordinates`, or else just as they are."""

    dimension: int
    coordinates: range | memoryview | None = None


def names_summary(names: Sequence[str | None]) -> dict[str, Any]:
    """What a summary gains: nothing, unless some dimension has a name."""
    return {"names": list(names)} if any(name is not None for name in names) else {}


def called(dimension: int, names: Sequence[str | None]) -> str:
    """A dimension, in a message."""
    name = names[dimension]
    return f"dimension {dimension}" + ("" if name is None else f" ({quote(name)})")


def spelled(label: int | str) -> str:
    """A label, in a message."""
    return str(label) if isinstance(label, int) else quote(repr(label)[1:-1])


def find_dimension(dimension: Dimension, names: Sequence[str | None]) -> int:
    """The number, from 0, of a dimension that is given by number or by name."""
    if not isinstance(dimension, str):
        # A command line cannot tell the name 2024 from a number.
        if str(dimension) not in names or -len(names) <= dimension < len(names):
            return check_dimension(dimension, len(names))
        dimension = str(dimension)
    if names.count(dimension) == 1:
        return names.index(dimension)
    if dimension in names:
        raise UsageError(f"several dimensions are named {quote(dimension)}", hint="give a number")
    known = ", ".join(quote(name) for name in names if name is not None)
    raise UsageError(
        f"no dimension is named {quote(dimension)}",
        hint=f"the names are {known}" if known else "this tensor has no names: give an integer",
    )


def find_permutation(order: Sequence[Dimension], names: Sequence[str | None]) -> tuple[int, ...]:
    numbers = [find_dimension(each, names) if isinstance(each, str) else each for each in order]
    return check_permutation(numbers, len(names))


def check_order(order: Iterable[Dimension]) -> tuple[Dimension, ...]:
    """A permutation, checked as far as it can be before the names are known."""
    if isinstance(order, str) or not isinstance(order, Iterable):
        raise UsageError("a permutation must be a sequence of integers or names")
    given: tuple[Any, ...] = tuple(order)
    if not any(isinstance(each, str) for each in given):
        return check_permutation(given)
    if len(set(map(str, given))) < len(given):
        spelled = ",".join(map(str, given))
        raise UsageError(f"{spelled} is not a permutation", hint="list each dimension once")
    return given
