"""What a tensor's dimensions, slices and values are called."""

from sparsel.model.tuples import NamedTuple


class Labels:
    """One for each coordinate of a dimension, laid out as Arrow's int64 or large_string is.

    Without `text`, `numbers` are the labels. With it, they are where each label starts in that
    UTF-8, from 0, and then where the last one ends.
    """

    def __init__(self, numbers: memoryview, text: memoryview | None = None) -> None:
        self.numbers = numbers.cast("B").cast("q")
        self.text = None if text is None else text.cast("B")

    def __len__(self) -> int:
        return len(self.numbers) - (self.text is not None)

    def __getitem__(self, coordinate: int) -> int | str:
        at = range(len(self))[coordinate]
        if self.text is None:
            return self.numbers[at]
        return str(self.text[self.numbers[at] : self.numbers[at + 1]], "utf-8")

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + len(self.text or b"")


class Labelling(NamedTuple):
    """An item for each dimension. A tensor with no name and no label has None for its labelling."""

    names: tuple[str | None, ...]
    labels: tuple[Labels | None, ...]
    value_name: str | None = None
