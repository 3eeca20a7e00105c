"""How level coordinates pack into sort keys, and keys and values into records."""

from collections.abc import Sequence

from sparsel.model.dtypes import ValueType
from sparsel.model.tuples import NamedTuple

Key = Sequence[int]  # The words of a record's key.
_CODE_BITS = 32


class Field(NamedTuple):
    word: int
    shift: int
    mask: int


class Coding(NamedTuple):
    """Values as codes: integers of `bits` bits, with the sign, over 10 to the `decimals`."""

    decimals: int
    bits: int


class Keys(NamedTuple):
    """Fields fill each word from the top. Coded records keep their value in the bits left over."""

    fields: tuple[Field, ...]
    words: int
    dtype: ValueType
    decimals: int | None = None  # Set if the records are coded.

    @classmethod
    def for_sizes(cls, sizes: Sequence[int], dtype: ValueType) -> "Keys":
        fields, word, free = [], 0, 64
        for size in sizes:
            bits = max(size - 1, 0).bit_length()
            if bits > free:
                word, free = word + 1, 64
            free -= bits
            fields.append(Field(word, free, (1 << bits) - 1))
        return cls(tuple(fields), word + 1, dtype)

    @property
    def spare(self) -> int:
        """Bits of the last word that no field uses."""
        return self.fields[-1].shift if self.fields else 64

    @property
    def is_coded(self) -> bool:
        return self.decimals is not None

    @property
    def stride(self) -> int:
        """Words in a record."""
        return self.words + ((self.dtype.itemsize + 7) // 8 if self.decimals is None else 0)

    def coded(self, codings: Sequence[Coding]) -> "Keys":
        """Keys for coded records, if codes of all these kinds fit on one scale; else these keys."""
        decimals = max(coding.decimals for coding in codings)
        reach = max(2**coding.bits * 10 ** (decimals - coding.decimals) for coding in codings)
        fits = reach <= 2 ** min(self.spare, _CODE_BITS)
        return self._replace(decimals=decimals) if fits else self

    def plain(self) -> "Keys":
        return self if self.decimals is None else self._replace(decimals=None)

    def key_of(self, records: memoryview, at: int) -> Key:
        words = [records[at, word] for word in range(self.words)]
        words[-1] &= -1 << self.spare
        return words

    def agree(self, one: Key, other: Key, span: int) -> bool:
        """Whether the first `span` fields, at least one, are the same."""
        word, shift, _ = self.fields[span - 1]
        return one[:word] == other[:word] and not (one[word] ^ other[word]) >> shift

    def unpack(self, key: Key) -> tuple[int, ...]:
        return tuple(key[word] >> shift & mask for word, shift, mask in self.fields)
