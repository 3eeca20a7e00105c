"""The safetensors container: a 64-bit length, a JSON header that long, then row-major arrays."""

import json
from collections.abc import Iterable, Mapping
from math import prod
from typing import IO, Any

from sparsel.formats.base import Member
from sparsel.model.dtypes import TYPES, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.limits import MAX_CHECKPOINT_HEADER_BYTES, MAX_SIZE
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_shape

METADATA = "__metadata__"
# Those of our types that the container has, by its names.
VALUE_TYPES = {name.upper(): TYPES[name] for name in TYPES if name not in ("c128", "pattern")}
_ITEM_BITS = {
    **{name: 8 * dtype.itemsize for name, dtype in VALUE_TYPES.items()},
    **dict.fromkeys(("F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0"), 8),
    **{"F6_E2M3": 6, "F6_E3M2": 6, "F4": 4},
}
_LENGTH_BYTES = 8
_MOST_DIMENSIONS = 64  # NumPy's and PyTorch's limit. It keeps the product of a shape cheap.
_DAMAGED = "it may be truncated or corrupt; download or copy it again"


class StoredArray(NamedTuple):
    stored_type: str  # As the file spells it.
    shape: Shape
    offset: int  # From the start of the file.
    nbytes: int


class Directory(NamedTuple):
    """What a header says, once it is known to agree with itself."""

    arrays: dict[str, StoredArray]
    metadata: dict[str, str]
    start: int  # Of the data.
    size: int  # Of the whole file.

    @property
    def members(self) -> list[Member]:
        return [Member(name, each.shape, each.stored_type) for name, each in self.arrays.items()]

    def check_size(self, found: int) -> None:
        if found != self.size:
            raise self.wrong_size(f"{found:,}")

    def wrong_size(self, found: str) -> DataError:
        return DataError(
            f"the header describes a file of {self.size:,} bytes, but this one has {found}",
            hint=_DAMAGED,
        )


def read_directory(stream: IO[bytes], size: int | None) -> Directory:
    """Read the header at the start of `stream`. The file's `size`, if known, must be its own."""
    prefix = stream.read(_LENGTH_BYTES)
    length = int.from_bytes(prefix, "little")
    if len(prefix) < _LENGTH_BYTES:
        raise DataError("the file ends before the length of its safetensors header", hint=_DAMAGED)
    if length > MAX_CHECKPOINT_HEADER_BYTES:
        raise DataError(
            f"the safetensors header declares {length:,} bytes, above the limit of "
            f"{MAX_CHECKPOINT_HEADER_BYTES:,}",
            hint="the file may be corrupt, or of another format",
        )
    text = stream.read(length if size is None else min(length, size))
    if len(text) < length:
        raise DataError(
            f"the safetensors header declares {length:,} bytes, but only {len(text):,} follow",
            hint=_DAMAGED,
        )
    described, start = parse_json(text, "the safetensors header"), _LENGTH_BYTES + length
    metadata = described.pop(METADATA, None)
    if metadata is None:
        metadata = {}
    if not isinstance(metadata, dict) or not all(type(each) is str for each in metadata.values()):
        raise DataError(f"{METADATA} must map text to text", hint=_DAMAGED)
    arrays = {name: _stored_array(name, each, start) for name, each in described.items()}
    directory = Directory(arrays, metadata, start, _end_of(arrays, start))
    if size is not None:
        directory.check_size(size)
    return directory


def parse_json(text: bytes | bytearray, what: str) -> dict[str, Any]:
    """A JSON object in UTF-8. A key may not repeat, since readers differ on which one counts."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, item in pairs:
            if key in found:
                raise DataError(f"{what} lists {quote(key)} twice", hint=_DAMAGED)
            found[key] = item
        return found

    try:
        described = json.loads(text.decode(), object_pairs_hook=distinct)
    except DataError:
        raise
    except (ValueError, RecursionError) as error:
        raise DataError(f"{what} is not valid JSON: {error}", hint=_DAMAGED) from None
    if not isinstance(described, dict):
        raise DataError(f"{what} is not a JSON object", hint=_DAMAGED)
    return described


def _are_sizes(items: Any, most: int) -> bool:
    return (
        isinstance(items, list)
        and len(items) <= most
        and all(type(each) is int and 0 <= each <= MAX_SIZE for each in items)
    )


def _stored_array(name: str, described: Any, start: int) -> StoredArray:
    fields = described if isinstance(described, dict) else {}
    stored_type, shape, span = map(fields.get, ("dtype", "shape", "data_offsets"))
    lacking = None
    if not isinstance(stored_type, str):
        lacking = "a dtype, as text"
    elif not _are_sizes(shape, _MOST_DIMENSIONS):
        lacking = f"a shape of at most {_MOST_DIMENSIONS} sizes, each from 0 to 2^63"
    elif not (_are_sizes(span, 2) and span and len(span) == 2 and span[0] <= span[1]):
        lacking = "data_offsets, as a start and an end in that order"
    if lacking:
        raise DataError(f"the header of {quote(name)} needs {lacking}", hint=_DAMAGED)
    begin, end = fields["data_offsets"]
    array = StoredArray(fields["dtype"], tuple(fields["shape"]), start + begin, end - begin)
    bits = _ITEM_BITS.get(array.stored_type)
    if bits and bits * prod(array.shape) != 8 * array.nbytes:
        raise DataError(
            f"{quote(name)} is {format_shape(array.shape)} of {array.stored_type}, which takes "
            f"{-(-bits * prod(array.shape) // 8):,} bytes, but its offsets span {array.nbytes:,}",
            hint=_DAMAGED,
        )
    return array


def _end_of(arrays: Mapping[str, StoredArray], start: int) -> int:
    """The arrays must lie end to end, as the format requires."""
    end, before = start, "the header"
    for name in sorted(arrays, key=lambda name: (arrays[name].offset, arrays[name].nbytes)):
        array = arrays[name]
        if array.offset != end:
            relation = "overlaps" if array.offset < end else "leaves a gap after"
            raise DataError(f"the data of {quote(name)} {relation} {before}", hint=_DAMAGED)
        end, before = end + array.nbytes, f"that of {quote(name)}"
    return end


def plan_file(
    arrays: Iterable[tuple[str, ValueType, Shape]], metadata: Mapping[str, str]
) -> tuple[bytes, Directory]:
    """The bytes before the data, and where each array goes. Wider types come first, so align."""
    described: dict[str, Any] = {METADATA: dict(metadata)} if metadata else {}
    spans, end = {}, 0
    for name, dtype, shape in sorted(arrays, key=lambda array: -array[1].itemsize):
        stored_type, nbytes = dtype.name.upper(), prod(shape) * dtype.itemsize
        assert stored_type in VALUE_TYPES and name not in described
        described[name] = {
            "dtype": stored_type,
            "shape": shape,
            "data_offsets": (end, end + nbytes),
        }
        spans[name] = StoredArray(stored_type, shape, end, nbytes)
        end += nbytes
    text = json.dumps(described, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    start = _LENGTH_BYTES + len(text)
    placed = {name: each._replace(offset=start + each.offset) for name, each in spans.items()}
    header = len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return header, Directory(placed, dict(metadata), start, start + end)
