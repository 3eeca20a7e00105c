"""Parses the body of a text file in parallel, into chunks that wait until the shape is known."""

import os
from collections.abc import Iterator
from functools import partial
from typing import IO

from sparsel.entries.staging import Staged, stage
from sparsel.formats.text.header_lines import HeaderLines
from sparsel.formats.text.line_faults import LineFault
from sparsel.model.dtypes import PATTERN
from sparsel.model.limits import MAX_LINE_BYTES
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.boundary import lend
from sparsel.native.buffers import Scratch, allocate
from sparsel.native.text import TEXT_PADDING, LineFormat, find_newline, parse_entries
from sparsel.runtime.fileio import read_at
from sparsel.runtime.job import Job
from sparsel.runtime.store import Store
from sparsel.streams.inputs import open_input

_LOOKAHEAD = 4096  # Enough to reach the end of almost any line in the same read.
_CHUNKS_PER_THREAD = 48  # With that many, chunks may double: each costs time in Python.
_MOST_CHUNKS = 4096  # Past this, chunks grow instead, to keep the bookkeeping small.


class ParsedChunk(NamedTuple):
    entries: Staged
    largest: tuple[int, ...]  # Coordinate in each dimension.
    lines: int
    line_of: Staged | None  # Each entry's line, if other lines come between them.
    rounded: int
    faults: list[LineFault]
    text_bytes: int
    has_notes: bool  # Its lines say something more, which is left out.


class Parser(NamedTuple):
    layout: LineFormat
    most_faults: int
    store: Store
    shelf: str
    most_entries: int | None = None  # Past these the file will be refused, so a reader may stop.

    def parse(self, text: memoryview, length: int, scratch: Scratch) -> ParsedChunk:
        """`text` has room after `length` for a newline and the padding."""
        closed = length
        if length and text[length - 1] != ord("\n"):
            text[length], closed = ord("\n"), length + 1
        text[closed : closed + TEXT_PADDING] = bytes(TEXT_PADDING)
        parsed = parse_entries(text, closed, self.layout, self.most_faults, scratch)
        faults = []
        for line, fault in parsed.faults:
            end = min(fault.index + find_newline(text[fault.index : closed]) + 1, length)
            column, quoted = fault.offset - fault.index, text[fault.index : end].tobytes()
            faults.append(LineFault(line, fault.status, fault.part, column, quoted))

        batch, largest, line_of = parsed.batch, parsed.greatest, None
        if parsed.lines != batch.length:
            numbers = Batch(batch.length, [parsed.line_of], batch.values[:0], PATTERN)
            line_of = stage(numbers, (parsed.lines,), self.store, self.shelf, scratch)
        may_code = not self.layout.general_only
        staged = stage(batch, largest, self.store, self.shelf, scratch, may_code)
        return ParsedChunk(
            staged, largest, parsed.lines, line_of, parsed.rounded, faults, length, parsed.has_notes
        )


def parse_chunks(
    lines: HeaderLines, offset: int, parser: Parser, job: Job
) -> Iterator[ParsedChunk]:
    """Parse from a byte offset that `lines` has reached to the end of the file."""
    file = lines.file
    # A chunk's columns can take four times its text, and a few chunks wait their turn.
    most = max(job.work_bytes // 16, 1)
    step = min(job.tuning.text_bytes, most)
    if file.path and file.size is not None:
        roomy = min(file.size // (_CHUNKS_PER_THREAD * job.threads), 2 * step)
        step = min(max(step, roomy, file.size // _MOST_CHUNKS), most)
        ranges = [
            range(offset + span.start, offset + span.stop)
            for span in spans(file.size - offset, step)
        ]
        return job.map(partial(_parse_range, parser, file.path, offset), ranges)
    if job.cluster:
        what = f"a single {file.compression} stream" if file.compression else "this text"
        job.warn(f"{what} cannot be split, so one reader parses it", file.name)
        if file.path:
            return iter(
                next(job.map(partial(_parse_whole_stream, parser, offset, most), [file.path]))
            )
    blocks = _blocks(file.stream, bytes(lines.consumed[offset:]), step)
    return job.stream(partial(_parse_block, parser), blocks)


def _parse_range(
    parser: Parser, path: str, body: int, within: range, scratch: Scratch
) -> ParsedChunk:
    """Parse the lines that start within a range of bytes."""
    begin = within.start - (within.start > body)  # The byte before says whether a line starts here.
    own = within.stop - begin
    descriptor = os.open(path, os.O_RDONLY)
    try:
        for lookahead in (_LOOKAHEAD, MAX_LINE_BYTES + 1):
            text = scratch.take(own + lookahead + 1 + TEXT_PADDING)
            length = read_at(descriptor, begin, text[: own + lookahead])
            newline = find_newline(text[own - 1 : length])
            if newline >= 0 or length < own + lookahead:
                break
    finally:
        os.close(descriptor)
    end = own + newline if newline >= 0 else length
    start = 0 if within.start == body else find_newline(text[:end]) + 1 or end
    return parser.parse(text[start:], end - start, scratch)


def _blocks(stream: IO[bytes], carried: bytes, step: int) -> Iterator[tuple[memoryview, int]]:
    """Whole lines from a stream. Reading it overlaps with parsing the blocks before."""
    parsed: list[memoryview] = []  # Buffers to use again, as new ones cost more than filling them.
    while True:
        room = max(step, 2 * (len(carried) + 1 + TEXT_PADDING))
        size = room - 1 - TEXT_PADDING
        spare = parsed.pop() if parsed else memoryview(b"")
        text = lend(spare if len(spare) >= room else allocate(room), parsed.append)
        text[: len(carried)] = carried
        length = len(carried) + stream.readinto(text[len(carried) : size])  # type: ignore[attr-defined]
        end = find_newline(text[:length], last=True) + 1
        if length < size or length - end > MAX_LINE_BYTES:  # The end, or a line to refuse.
            yield text, length
            return
        carried = text[end:length].tobytes()
        yield text, end


def _parse_block(parser: Parser, block: tuple[memoryview, int], scratch: Scratch) -> ParsedChunk:
    return parser.parse(*block, scratch)


def _parse_whole_stream(
    parser: Parser, offset: int, step: int, path: str, scratch: Scratch
) -> list[ParsedChunk]:
    chunks: list[ParsedChunk] = []
    entries = 0
    with open_input(path) as file:
        file.stream.read(offset)
        for block in _blocks(file.stream, b"", min(step, 2**23)):
            scratch.reset()
            chunks.append(parser.parse(*block, scratch))
            entries += chunks[-1].entries.length
            is_too_long = parser.most_entries is not None and entries > parser.most_entries
            if is_too_long or len(chunks[-1].faults) >= parser.most_faults:
                break
    return chunks
