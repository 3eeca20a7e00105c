"""How level coordinates pack into sort keys, and keys and values into records."""

from collections.abc import Sequence
from typing import NamedTuple

from sparsel.dtypes import ValueType

Key = Sequence[int]  # The words of a record's key.


class Field(NamedTuple):
    word: int
    shift: int
    mask: int


class Keys(NamedTuple):
    fields: tuple[Field, ...]
    words: int
    dtype: ValueType

    @classmethod
    def for_sizes(cls, sizes: Sequence[int], dtype: ValueType) -> "Keys":
        words: list[list[int]] = [[]]
        for bits in (max(size - 1, 0).bit_length() for size in sizes):
            if sum(words[-1]) + bits > 64:
                words.append([])
            words[-1].append(bits)
        fields = tuple(
            Field(word, sum(widths[at + 1 :]), (1 << bits) - 1)
            for word, widths in enumerate(words)
            for at, bits in enumerate(widths)
        )
        return cls(fields, len(words), dtype)

    @property
    def stride(self) -> int:
        """Words in a record."""
        return self.words + (self.dtype.itemsize + 7) // 8

    def unpack(self, key: Key) -> tuple[int, ...]:
        return tuple(int(key[word]) >> shift & mask for word, shift, mask in self.fields)
