"""Reading what sparse_tensor.print shows. It names no encoding, so the result's describes it."""

import math
import re
from itertools import takewhile

from sparsel.encodings.encoding import Encoding, fit_blocks
from sparsel.encodings.layout import Layout
from sparsel.entries import paging
from sparsel.entries.storage import Storage
from sparsel.formats.base import Header, Member, Reading, Scanned, warn_of_rounded_text
from sparsel.formats.choosing import pick
from sparsel.formats.lists.reading import part_type
from sparsel.formats.mlir.printed_blocks import BANNER, Block, find_banners, read_block
from sparsel.formats.mlir.printed_lines import PrintedList
from sparsel.formats.text.header_lines import refuse_wide_text
from sparsel.model.dtypes import C128, F64, I64, PATTERN, Array, ValueType
from sparsel.model.errors import DataError, EncodingError, UsageError
from sparsel.model.shapes import Shape
from sparsel.model.units import counted
from sparsel.pipeline.arrays import level_storage
from sparsel.pipeline.source import Source
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input

_WRONG_ENCODING = "-e must be the encoding of the tensor that was printed"
_LOOSE_COPIES = 6  # Closing the gaps of a loose level takes several whole arrays.


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    refuse_wide_text(file.head)
    path = file.local_file(job)
    if not (banners := find_banners(path)):
        raise _no_blocks(file.head)
    members = tuple(Member(str(at), _shape_of(path, each)) for at, each in enumerate(banners))
    picked = pick("mlir-print", members, options).name
    block = read_block(path, *banners[int(picked)])
    values = PrintedList(path, *block.arrays["values"], job)
    is_complex = _holds_pairs(values, block.entries)
    dtype = _parsed_type(options.dtype, is_complex)
    entries = values.count // (1 + is_complex)
    batches = math.prod(block.level_sizes[: values.nesting - is_complex])
    if values.count != batches * block.entries * (1 + is_complex):
        raise values.line.error(
            f"values has {counted(entries, 'item')}, but nse is {block.entries:,}"
            + (f" for each of {batches:,} batches" if batches != 1 else "")
        )

    def load() -> Source:
        encoding = _encoding_of(block, options.target)
        indices = _indices(path, block, encoding, job)
        group = 2 if is_complex else block.entries if values.nesting else 0
        numbers, rounded = values.read(part_type(dtype), group)
        storage = _storage(block, encoding, indices, numbers.view(dtype.dtype), job)
        warn_of_rounded_text(rounded, dtype, job)
        may_be_cut = dtype.kind in "fc" or values.has_exponents
        if entries and may_be_cut and options.dtype is not PATTERN:
            job.warn(
                "sparse_tensor.print shows floats with six digits, so values may have been rounded",
                file.name,
            )
        return Source.of_storage(storage, job)

    header = Header("mlir-print", len(block.shape), block.shape, entries, dtype)
    return Scanned(header._replace(member=picked, members=members), load)


def _no_blocks(head: bytes) -> DataError:
    if re.search(BANNER.encode() + rb"\r[^\n]", head):
        return DataError(
            "lines end in a bare carriage return, as on classic Mac OS",
            hint=r"convert the line endings with tr '\r' '\n'",
        )
    return DataError(
        f"there is no line {BANNER}, with which sparse_tensor.print starts",
        hint="what sparse_tensor.out writes is --from tns",
    )


def _shape_of(path: str, banner: tuple[int, int]) -> Shape | None:
    """A damaged block is an error only once it is picked."""
    try:
        return read_block(path, *banner).shape
    except DataError:
        return None


def _holds_pairs(values: PrintedList, entries: int) -> bool:
    """Batches are in parentheses too, but each has all of the entries, and no comma follows it."""
    pair = re.match(rb"[(\s]+[^\s,()]+\s*,\s*[^\s,()]+\s*\)\s*(,?)", values.head)
    return bool(values.nesting and pair and (entries != 2 or pair[1]))


def _parsed_type(wanted: ValueType | None, is_complex: bool) -> ValueType:
    """The one that is asked for, unless only a cast afterwards can give that."""
    if is_complex:
        return wanted if wanted and wanted.kind == "c" else C128
    return F64 if wanted is None or wanted is PATTERN else part_type(wanted)


def _encoding_of(block: Block, target: Target | None) -> Encoding:
    if target is None or target.encoding is None:
        raise UsageError(
            "the text of sparse_tensor.print names no encoding, so reading it needs -e",
            hint="pass -e with the tensor's attribute or a name such as csr; "
            "for a command without -e, convert the file first",
        )
    try:
        encoding = Encoding.parse(target.encoding, len(block.shape))
        fit_blocks(encoding, block.shape, pad=False)
    except EncodingError as error:
        raise block.levels_line.error(error.message, _WRONG_ENCODING) from None
    if (sizes := encoding.level_sizes(block.shape)) != block.level_sizes:
        raise block.levels_line.error(
            f"the encoding has levels of sizes ( {', '.join(map(str, sizes))} ), and not these",
            _WRONG_ENCODING,
        )
    return encoding.with_widths(*target.stated_widths)


def _indices(path: str, block: Block, encoding: Encoding, job: Job) -> dict[str, Array]:
    """Each level's own arrays. Singletons without a line share that of the level above."""
    levels = encoding.levels
    any_layout = Layout(block.shape, PATTERN, encoding.with_widths(64, 64), (0,) * len(levels))
    specs = {spec.name: spec for spec in any_layout.arrays}
    indices = {}
    for name, (line, start) in block.arrays.items():
        if name == "values":
            continue
        if name not in specs:
            raise line.error(f"the encoding has no array {name}", _WRONG_ENCODING)
        role, depth, item = specs[name][:3]
        listed = PrintedList(path, line, start, job)
        batches = math.prod(block.level_sizes[: listed.nesting])
        group = max(listed.count // max(batches, 1), 1) if listed.nesting else 0
        width = encoding.pos_width if role == "positions" else encoding.crd_width
        numbers, _ = listed.read(I64, group, None if item.kind == "i" else width or 0)
        assert depth is not None
        sharing = [name, *(_unlisted_below(depth, block, encoding) if role != "positions" else ())]
        if len(numbers) % len(sharing):
            raise line.error(
                f"this has {counted(len(numbers), 'item')}, but the encoding interleaves "
                f"{len(sharing)} coordinates for each entry here",
                _WRONG_ENCODING,
            )
        for at, each in enumerate(sharing):
            own = numbers[at :: len(sharing)]
            indices[each] = paging.copied(own, own.dtype, job) if sharing[1:] else numbers
    return indices


def _unlisted_below(depth: int, block: Block, encoding: Encoding) -> list[str]:
    singletons = takewhile(lambda level: level.traits.is_branchless, encoding.levels[depth + 1 :])
    names = (f"coordinates_{below}" for below, _ in enumerate(singletons, depth + 1))
    return list(takewhile(lambda name: name not in block.arrays, names))


def _storage(
    block: Block, encoding: Encoding, indices: dict[str, Array], values: Array, job: Job
) -> Storage:
    if any(level.traits.allows_gaps for level in encoding.levels):
        size = sum(each.nbytes for each in (*indices.values(), values))
        job.require(_LOOSE_COPIES * size, "reading a loose level")
    # As plain buffers, since the width of a NumPy array would be taken for the tensor's.
    buffers = {name: each.data for name, each in indices.items()}
    try:
        return level_storage(block.shape, encoding, buffers, values, job)
    except DataError as error:
        named = re.search(r"(?:positions|coordinates)_\d+|values", error.message)
        line = block.arrays[named[0]][0] if named and named[0] in block.arrays else block.banner
        error.line, error.hint = line.number, error.hint or _WRONG_ENCODING
        raise
