"""From the batches of a table to a tensor's entries, which wait in the store as they come."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

from sparsel.entries import remap, transforms
from sparsel.entries.chunks import Entries, Feed, Recipe
from sparsel.entries.staging import Staged, release, stage
from sparsel.formats.base import Header, Reading, Scanned, warn_of_rounded_text
from sparsel.formats.tables import arrays, keys, values
from sparsel.formats.tables.arrays import Column, MaybeArray, RowFault
from sparsel.formats.tables.described import Described
from sparsel.formats.tables.dimensions import (
    SKIP_HINT,
    Allowance,
    Coordinates,
    Dimension,
    Found,
    Given,
    Periods,
    Read,
    Settled,
)
from sparsel.formats.tables.selection import Selection
from sparsel.formats.tables.values import Values
from sparsel.model.dtypes import F64, I64, PATTERN, U64, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.labels import Labelling, Labels
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted
from sparsel.native import batch_ops
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.native.program import Remap
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf

_CHANGED_HINT = "the table has changed since it was written; pass --columns to read it as any other"

Columns = Mapping[int, Column]  # By their places in the table.


class Piece(Protocol):
    """Some rows of a table, which one thread reads."""

    def batches(self) -> Iterator[Columns]: ...

    @property
    def extent(self) -> int:
        """Its rows or lines, once it has been read."""

    def error(self, fault: RowFault) -> DataError:
        """For a row of the latest batch. Its `line` counts from 0 within the piece."""


class Table(NamedTuple):
    format: str | None
    selection: Selection
    types: Mapping[int, pa.DataType]
    pieces: Iterable[Piece]
    first_line: int | None = None  # None if it has rows, but no lines.
    rows: int | None = None
    own: Described | None = None


class _Loaded(NamedTuple):
    """What came of a piece."""

    piece: Piece
    chunks: list[Staged]
    skipped: int = 0
    rounded: int = 0
    are_whole: bool = True
    error: DataError | None = None
    doubts: Mapping[int | None, DataError] = {}  # By dimension; None is for the values.


def scanned(table: Table, options: Reading, job: Job) -> Scanned:
    rank, value = len(table.selection.keys), table.selection.value
    dtype = (values.stated_type(table.types[value.place], value) or F64) if value else I64
    shape = options.shape if options.shape and len(options.shape) == rank else None
    if table.own:
        shape, dtype = table.own.shape, _own_type(table.own, dtype)
    header = Header(table.format or "arrow", rank, shape, table.rows, dtype)
    if not table.own and any(names := table.selection.names):
        header = header._replace(names=names)
    return Scanned(header, lambda: Loader(table, options, job).load())


def _own_type(own: Described, held: ValueType) -> ValueType:
    """Arrow has neither patterns nor bf16."""
    if own.selection.value is None:
        return PATTERN
    return own.dtype if (own.dtype.name, held.name) == ("bf16", "f32") else held


class Loader:
    def __init__(self, table: Table, options: Reading, job: Job) -> None:
        self._table, self._options, self._job = table, options, job
        self._picks, self._value = table.selection.keys, table.selection.value
        self._shelf, self._allowance = new_shelf(), Allowance(job)
        self._dimensions = self._choose_dimensions()

    def _choose_dimensions(self) -> list[Dimension]:
        if own := self._table.own:
            return [self._own_dimension(own, at) for at in range(len(own.shape))]
        given = self._given_labels()
        groups = [[at] for at in range(len(self._picks))]
        if self._options.table.together:
            groups[:2] = [[0, 1]]
        dimensions: list[Dimension] = []
        for group in groups:
            labels = [given[at] for at in group if at in given]
            if labels[1:] and not arrays.from_labels(labels[0]).equals(
                arrays.from_labels(labels[1])
            ):
                raise DataError("--together needs one set of labels, but --labels gives two")
            dimensions += [self._dimension(group, labels[0] if labels else None)] * len(group)
        return dimensions

    def _given_labels(self) -> dict[int, Labels]:
        if not self._options.labels:
            return {}
        from sparsel.formats.text.label_files import files_by_dimension, read_labels

        paths = files_by_dimension(self._options.labels, self._table.selection.names)
        read = {path: read_labels(path, self._job) for path in dict.fromkeys(paths.values())}
        return {at: read[path] for at, path in paths.items()}

    def _own_dimension(self, own: Described, at: int) -> Dimension:
        labels, pick = own.labelling.labels[at], self._picks[at]
        holds_integers = keys.fits_int64(self._table.types[pick.place])
        if labels is not None and own.by_label[at]:
            self._allowance.need(at, len(labels), labels.nbytes // 2, pick)
            return Given(labels, holds_integers, pick, is_own=True)
        if not holds_integers:
            raise DataError(f"{pick.shown} no longer holds coordinates", hint=_CHANGED_HINT)
        return Coordinates(0)

    def _dimension(self, group: Sequence[int], labels: Labels | None) -> Dimension:
        pick, base = self._picks[group[0]], self._options.index_base
        kinds = [arrays.plain_type(self._table.types[self._picks[at].place]) for at in group]
        holds_integers = all(map(keys.fits_int64, kinds)) and not pick.period
        if labels is not None:
            self._allowance.need(group[0], len(labels), labels.nbytes // 2, pick)
            return Given(labels, holds_integers, pick, is_own=False)
        if pick.period:
            return Periods(pick.period, self._allowance)
        if base is not None and all(map(pa.types.is_integer, kinds)):
            return Coordinates(base)
        return Found(not holds_integers, base, self._allowance, pick)

    def load(self) -> Source:
        job, chunks = self._job, []
        doubts: dict[int | None, DataError] = {}
        position, rows, skipped, rounded, are_whole = self._table.first_line or 1, 0, 0, 0, True
        for loaded in job.stream(self._load_piece, self._table.pieces):
            if loaded.error:
                raise self._placed(loaded.error, position)
            for about in loaded.doubts.keys() - doubts.keys():
                doubts[about] = self._placed(loaded.doubts[about], position)
            chunks += loaded.chunks
            position += loaded.piece.extent
            skipped, rounded = skipped + loaded.skipped, rounded + loaded.rounded
            are_whole &= loaded.are_whole
            rows += loaded.skipped + sum(chunk.length for chunk in loaded.chunks)
            self._allowance.charge()
            job.report("reading", rows, self._table.rows, "entries")
        settled = self._settle()
        for about, error in doubts.items():
            if are_whole if about is None else settled[about].labels is None:
                raise error
        if skipped:
            job.warn(f"{counted(skipped, 'row')} of {rows:,} left out, for a missing key or value")
        dtype = self._value_type(chunks, are_whole)
        entries, more_rounded = self._entries(chunks, settled, dtype)
        warn_of_rounded_text(rounded + more_rounded, dtype, job)
        if own := self._table.own:
            return self._own_source(own, transforms.cast(entries, _own_type(own, dtype)))
        return Source(entries, labelling=self._labelling(settled), counts_rows=not self._value)

    def _own_source(self, own: Described, entries: Entries) -> Source:
        for pick, size, stated in zip(self._picks, entries.shape, own.shape, strict=True):
            if size > stated:
                message = f"{pick.shown} holds {size - 1}, but its dimension has size {stated}"
                raise DataError(message, hint=_CHANGED_HINT)
        source = Source(entries._replace(shape=own.shape), labelling=Labelling.of(*own.labelling))
        if not self._options.labels:
            return source
        from sparsel.formats.text.label_files import labelled_from_files

        return labelled_from_files(source, self._options.labels, False, self._job)

    def _placed(self, error: DataError, position: int) -> DataError:
        assert error.line is not None
        error.line += position
        if self._table.first_line is None:
            error.message, error.line = f"row {error.line:,}: {error.message}", None
        return error

    def _load_piece(self, piece: Piece, scratch: Scratch) -> _Loaded:
        chunks: list[Staged] = []
        doubts: dict[int | None, DataError] = {}
        skipped, rounded, are_whole = 0, 0, True
        try:
            for columns in piece.batches():
                reads, found, left_out = self._read(columns)
                noted = enumerate(each.doubt for each in reads)
                for about, doubt in ((None, found.too_large), *noted):
                    if doubt and about not in doubts:
                        doubts[about] = piece.error(doubt)
                chunks += self._stage(reads, found, left_out, scratch)
                skipped += 0 if left_out is None else int(left_out.sum())
                rounded, are_whole = rounded + found.rounded, are_whole and found.are_whole
        except RowFault as fault:
            return _Loaded(piece, [], error=piece.error(fault))
        return _Loaded(piece, chunks, skipped, rounded, are_whole, None, doubts)

    def _read(self, columns: Columns) -> tuple[list[Read], Values, MaybeArray]:
        """Also returns the rows to leave out. Raises the fault of the earliest row."""
        try:
            return self._read_or_fail(columns)
        except RowFault as fault:
            if fault.row:
                self._read({place: column[: fault.row] for place, column in columns.items()})
            raise

    def _read_or_fail(self, columns: Columns) -> tuple[list[Read], Values, MaybeArray]:
        may_skip, left_out, reads = self._options.table.skip_missing, None, []
        for pick, dimension in zip(self._picks, self._dimensions, strict=True):
            read = dimension.read(columns[pick.place], pick)
            lacking = arrays.either(read.absent, read.unknown)
            if lacking is not None and lacking.any() and not may_skip:
                row = int(lacking.argmax())
                if read.absent is not None and read.absent[row]:
                    raise RowFault(row, f"the key in {pick.shown} is missing", SKIP_HINT)
                message = f"the key {quote(read.unknown_key)} in {pick.shown} is not in its labels"
                if self._table.own:
                    raise RowFault(row, message, _CHANGED_HINT)
                raise RowFault(row, message, SKIP_HINT)
            reads.append(read)
            left_out = arrays.either(left_out, lacking)
        if not self._value:
            ones = np.ones(len(columns[self._picks[0].place]), np.int64)
            return reads, Values(ones, I64, True), left_out
        column = columns[self._value.place]
        if left_out is not None:  # The value of a row that is left out must decide nothing.
            column = arrays.without(arrays.decoded(column), left_out)
        found, absent = values.read(column, self._value, self._options.dtype)
        if absent is not None and absent.any() and not may_skip:
            message = f"the value in {self._value.shown} is missing"
            raise RowFault(int(absent.argmax()), message, SKIP_HINT)
        return reads, found, arrays.either(left_out, absent)

    def _stage(
        self, reads: Sequence[Read], found: Values, left_out: MaybeArray, scratch: Scratch
    ) -> Iterator[Staged]:
        kept = None if left_out is None else ~left_out
        numbers = [
            dimension.number(read.cells, kept)
            for dimension, read in zip(self._dimensions, reads, strict=True)
        ]
        items = found.items if kept is None else found.items[kept]
        batch = Batch(len(items), numbers, items.view(f"u{items.itemsize}"), found.dtype)
        for span in spans(batch.length, self._job.chunk_entries(len(numbers))):
            if span:
                yield self._staged(batch.pick(slice(span.start, span.stop)), scratch)

    def _staged(self, batch: Batch, scratch: Scratch) -> Staged:
        largest = [batch_ops.greatest(column) for column in batch.columns]
        may_code = self._job.tuning.fast_paths and batch.dtype in (I64, F64)
        with scratch.frame():
            return stage(batch, largest, self._job.store, self._shelf, scratch, may_code)

    def _settle(self) -> list[Settled]:
        picks = dict(zip(reversed(self._dimensions), reversed(self._picks), strict=True))
        answers = self._job.stream(lambda each, _: each.settle(picks[each]), picks)
        by_dimension = dict(zip(picks, answers, strict=True))
        self._allowance.keep_only(
            sum(
                (each.labels.nbytes if each.labels else 0)
                + (0 if each.coordinates is None else 4 * len(each.coordinates))
                for each in by_dimension.values()
            )
        )
        return [self._sized(by_dimension[each], at) for at, each in enumerate(self._dimensions)]

    def _sized(self, settled: Settled, at: int) -> Settled:
        pick, shape, labels = self._picks[at], self._options.shape, settled.labels
        is_in_doubt = self._options.index_base is not None and not pick.period
        if is_in_doubt and labels and labels.text is not None and str(labels[0])[:1].isdigit():
            self._job.warn(
                f"not all of {pick.shown} is plain integers, so --index-base does not apply to it, "
                "and its cells are labels"
            )
        is_typed_in = self._table.first_line and isinstance(self._dimensions[at], Found)
        if is_typed_in and labels and (padded := keys.first_padded(labels)):
            self._job.warn(
                f"{pick.shown} has keys with spaces around them, such as {quote(padded)}; "
                "cells are not trimmed, so the spaces are part of the labels"
            )
        if shape is None or self._table.own:
            return settled
        if settled.size > shape[at] or (labels is not None and settled.size != shape[at]):
            raise DataError(
                f"{pick.shown} makes a dimension of size {settled.size:,}, "
                f"but --input-shape gives it {shape[at]:,}",
                hint="leave the option out; --labels adds slices that have no rows",
            )
        return settled._replace(size=shape[at])

    def _value_type(self, chunks: Sequence[Staged], are_whole: bool) -> ValueType:
        value = self._value
        if stated := values.stated_type(self._table.types[value.place], value) if value else I64:
            return stated
        if are_whole and self._options.dtype is not F64:
            return U64 if self._options.dtype is U64 else I64
        return next((chunk.dtype for chunk in chunks if chunk.dtype.kind == "f"), F64)

    def _entries(
        self, chunks: list[Staged], settled: Sequence[Settled], dtype: ValueType
    ) -> tuple[Entries, int]:
        """Also returns how many integers were rounded, as other chunks turned out to be floats."""
        program, wide, rounded = Remap(len(settled)), {}, 0
        for at, each in enumerate(settled):
            if each.coordinates is None:
                program = remap.shift(program, at, each.offset)
            elif each.size > 2**32:  # Beyond what a program can look up.
                wide[at] = each.coordinates
            else:
                table = array("Q", [0]) * (len(each.coordinates) // 2 + 1)
                np.frombuffer(table, np.uint32)[: len(each.coordinates)] = each.coordinates
                program = remap.look_up(program, at, table)
        scratch = Scratch()
        for place, chunk in enumerate(chunks):
            if wide or chunk.dtype is not dtype:
                scratch.reset()
                batch, more = batch_ops.cast(chunk.load(scratch), dtype, None, scratch)
                columns = [
                    wide[at].take(np.asarray(column)) if at in wide else column
                    for at, column in enumerate(batch.columns)
                ]
                chunks[place] = self._staged(batch._replace(columns=columns), scratch)
                rounded += more
        feed = Feed(chunks, (Recipe(program),), partial(release, self._job.store, self._shelf))
        return Entries(tuple(each.size for each in settled), dtype, (feed,)), rounded

    def _labelling(self, settled: Sequence[Settled]) -> Labelling | None:
        names, labels = self._table.selection.names, tuple(each.labels for each in settled)
        value_name = self._value.name if self._value and self._table.selection.are_named else None
        if all(each is None for each in (*names, *labels)):
            return None
        return Labelling(names, labels, value_name or None)
