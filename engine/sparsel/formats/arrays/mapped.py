"""Level arrays that are used where they lie in another program's file, without a copy."""

from collections.abc import Sequence

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import with_default_widths
from sparsel.entries.storage import MappedStorage, Place
from sparsel.entries.validation import layout_from_lengths, validate
from sparsel.formats.checksums import Checksum, first_corrupt
from sparsel.formats.interop.families import checked_source, lenient
from sparsel.model.dtypes import ValueType
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job


class Located(NamedTuple):
    """An array in C order and this machine's byte order, at an offset in a file."""

    offset: int
    shape: Shape
    item: ValueType
    nbytes: int
    checksum: tuple[int, bytes] | None = None  # The CRC-32 of these bytes and then the array's.


# A located array, or None for one that is not; and the level arrays that its rows are.
Part = tuple[Located | None, Sequence[str]]


def mapped_source(
    path: str, shape: Shape, encoding: Encoding, dtype: ValueType, parts: Sequence[Part], job: Job
) -> Source | None:
    """The source, if the arrays are valid and usual. Otherwise reading them finds what to say.

    A first level's two positions may be left out.
    """
    places: dict[str, Place | bytes] = {}
    lengths, checksums, index_types = {}, {}, dict[str, set[ValueType]]()
    for located, names in parts:
        if located is None or not names:
            return None
        size = located.nbytes // len(names)
        for at, name in enumerate(names):
            places[name] = (path, located.offset + at * size)
            lengths[name] = size // (dtype if name == "values" else located.item).itemsize
            if name != "values":
                index_types.setdefault(name.partition("_")[0], set()).add(located.item)
        if located.checksum:
            checksums[names[0]] = Checksum(*located.checksum, names)
    has_root = encoding.levels and encoding.levels[0].traits.positions_per_parent
    if has_root:
        lengths.setdefault("positions_0", 2)
    # A negative index must not pass for a large one.
    greatest = max((*shape, *lengths.values()))
    if not all(_suit_as_unsigned(types, greatest) for types in index_types.values()):
        return None
    widths = {role: 8 * types.pop().itemsize for role, types in index_types.items()}
    stated = lenient(encoding).with_widths(widths.get("positions"), widths.get("coordinates"))
    try:
        layout = layout_from_lengths(shape, dtype, stated, lengths)
        layout = layout._replace(encoding=with_default_widths(stated, shape, layout.nodes))
        if has_root and "positions_0" not in places:
            size = layout.arrays[0].item.itemsize
            places["positions_0"] = bytes(size) + layout.nodes[0].to_bytes(size, "little")
        storage = MappedStorage(layout, places)
        storage.lend_to(job, is_borrowed=True)
        if first_corrupt(storage, checksums, job):
            return None
        validate(storage, job)
    except DataError:
        return None
    return checked_source(storage, encoding, job)


def _suit_as_unsigned(types: set[ValueType], greatest: int) -> bool:
    item = next(iter(types))
    return len(types) == 1 and item.kind in "iu" and greatest < 2 ** (8 * item.itemsize - 1)
