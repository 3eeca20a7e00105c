"""The one conversion: from any source, through the sort, to any encoding."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sparsel.encodings.encoding import (
    Encoding,
    check_width,
    expand_file,
    fit_blocks,
    holds_duplicates,
)
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, count_zeros
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import I64, PATTERN, ValueType, value_type
from sparsel.model.errors import DataError, EncodingError, choose
from sparsel.model.units import counted
from sparsel.pipeline.assembly import plan_layout
from sparsel.pipeline.result import Result, Stored, Unassembled
from sparsel.pipeline.sorting import DUPLICATES, DuplicateError, Sorted, sort
from sparsel.runtime.job import Job

ZEROS = ("auto", "keep", "drop")


class Source(NamedTuple):
    """Entries, and what is known about where they came from."""

    entries: Entries
    encoding: Encoding | None = None  # How they were stored, which a result keeps if it can.
    storage: Storage | None = None  # Set while the entries are still exactly this storage's.
    comments: tuple[str, ...] = ()
    format: str | None = None
    # Returns errors that give the lines of the first few duplicates that are still in some entries.
    find_duplicates: Callable[[Entries, int], list[DataError]] | None = None

    @classmethod
    def of_storage(cls, storage: Storage, job: Job) -> "Source":
        return cls(storage.entries(job).read_from(None), storage.layout.encoding, storage)

    def changed(self, entries: Entries) -> "Source":
        return self._replace(entries=entries, storage=None)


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
        dtype: Any = None,
        pos_width: int | None = None,
        crd_width: int | None = None,
        zeros: str = "auto",
        pad: bool = False,
        duplicates: str | None = None,
    ) -> "Target":
        """Refuse a bad option now, rather than after reading a large file."""
        if encoding is not None:
            encoding = expand_file(encoding) if isinstance(encoding, str) else encoding
            Encoding.parse(encoding)
        check_width(pos_width)
        check_width(crd_width)
        return cls(
            encoding,
            None if dtype is None else value_type(dtype),
            pos_width,
            crd_width,
            choose("choice of zeros", zeros, ZEROS),
            pad,
            None if duplicates is None else choose("choice of duplicates", duplicates, DUPLICATES),
        )


def convert(source: Source, target: Target, job: Job, release: bool = True) -> Result:
    """Sort and count the result. `release` frees the source's chunks, which ends their use."""
    if source.storage and _changes_only_widths(source.storage, target):
        if not (target.pos_width or target.crd_width):
            return Stored(source.storage)
        if holds_duplicates(source.storage.layout.encoding):
            target = target._replace(duplicates="keep")
    if target.zeros == "drop" and target.dtype is PATTERN:
        # Afterwards there is no value to tell them by.
        source = drop_zeros(source, target, job, release)
    _warn_of_zeros_in_pattern(source, target, job)
    rank = len(source.entries.shape)
    if target.encoding is not None:
        return _convert(source, target, _parse(target.encoding, rank, target), job, release)
    if source.encoding and source.encoding.rank == rank:
        try:
            return _convert(source, target, source.encoding, job, release=False, inherited=True)
        except EncodingError:
            pass  # It no longer applies.
    return _convert(source, target, _parse("coo", rank, target), job, release)


def _changes_only_widths(storage: Storage, target: Target) -> bool:
    """`pad` changes nothing, since what is stored has whole blocks already."""
    drops_or_lists_zeros = target.zeros == "drop" or (
        target.zeros == "keep" and storage.layout.encoding.has_fill
    )
    return (
        target.encoding is None
        and target.dtype in (None, storage.layout.dtype)
        and target.duplicates is None
        and not drops_or_lists_zeros
    )


def _parse(spelling: str | Encoding, rank: int, target: Target) -> Encoding:
    if target.duplicates == "keep" and rank == 1 and str(spelling).lower() == "coo":
        spelling = "u"  # A vector's coo has one level, which is otherwise unique.
    return Encoding.parse(spelling, rank)


def _convert(
    source: Source,
    target: Target,
    encoding: Encoding,
    job: Job,
    release: bool,
    inherited: bool = False,
) -> Result:
    encoding = encoding.with_widths(
        target.pos_width or encoding.pos_width, target.crd_width or encoding.crd_width
    )
    sorted_ = _sort_source(source, target, encoding, job, release)
    widen = (inherited and not target.pos_width, inherited and not target.crd_width)
    try:
        layout = plan_layout(sorted_, job, *widen)
    except EncodingError:  # Another encoding may be tried.
        sorted_.discard(job)
        raise
    _warn_of_changes(source, target, sorted_, job)
    return Unassembled(sorted_, layout, target.zeros == "keep")


def drop_zeros(source: Source, target: Target, job: Job, release: bool = True) -> Source:
    """Drop zeros ahead of a conversion. Duplicates merge first, as they may make or hide one."""
    if source.entries.dtype is PATTERN:
        return source
    dtype = None if target.dtype is PATTERN else target.dtype
    merging = Target(dtype=dtype, zeros="drop", duplicates=target.duplicates)
    coo = _parse("coo", len(source.entries.shape), merging)
    sorted_ = _sort_source(source, merging, coo, job, release)
    _warn_of_changes(source, merging, sorted_, job)
    return source.changed(sorted_.entries())._replace(find_duplicates=None)


def _warn_of_zeros_in_pattern(source: Source, target: Target, job: Job) -> None:
    if target.dtype is not PATTERN or source.entries.dtype is PATTERN or target.zeros == "drop":
        return
    if zeros := count_zeros(transforms.with_zeros(source.entries, target.zeros), job):
        job.warn(
            f"{counted(zeros, 'stored zero')} became 1, as every entry of a pattern is; "
            "--zeros drop leaves zeros out"
        )


def warn_of_rounding(sorted_: Sorted, job: Job) -> None:
    if sorted_.rounded:
        job.warn(
            f"{counted(sorted_.rounded, 'whole number')} had to be rounded "
            f"to fit {sorted_.keys.dtype}"
        )


def _warn_of_changes(source: Source, target: Target, sorted_: Sorted, job: Job) -> None:
    duplicates, dtype = target.duplicates or "sum", sorted_.keys.dtype
    warn_of_rounding(sorted_, job)
    if sorted_.repeats and duplicates != "keep":
        fate = "summed" if duplicates == "sum" else f"merged, keeping the {duplicates}"
        if dtype is not (target.dtype or source.entries.dtype):
            fate += f", which makes the pattern {I64} counts; --dtype pattern merges them instead"
        for path, repeats in _repeats_by_file(source.entries, target, sorted_.repeats, job):
            job.warn(f"{counted(repeats, 'duplicate entry')} {fate}", path)


def _joins_files(entries: Entries) -> bool:
    return len({feed.path for feed in entries.feeds}) > 1


def _repeats_by_file(
    entries: Entries, target: Target, total: int, job: Job
) -> list[tuple[str | None, int]]:
    """Joined inputs do not overlap, so each duplicate lies within one of them."""
    if not _joins_files(entries):
        return [(None, total)]
    keys_only = _prepared(entries, target._replace(dtype=PATTERN))
    coo, found = Encoding.parse("coo", len(entries.shape)), []
    for feed in keys_only.feeds:
        own = sort(keys_only._replace(feeds=(feed,)), coo, job, "keep")
        own.discard(job)
        found.append((feed.path, own.repeats))
    return [(path, repeats) for path, repeats in found if repeats]


def merged_by_rows(
    source: Source, dtype: ValueType | None, job: Job, *, counts_duplicates: bool = False
) -> Sorted:
    """The tensor as mathematics: duplicates summed, no fill, in the order of its dimensions.

    Duplicates get a warning, unless the caller `counts_duplicates` in its own report.
    """
    coo, target = Encoding.parse("coo", len(source.entries.shape)), Target(dtype=dtype)
    _warn_of_zeros_in_pattern(source, target, job)
    sorted_ = _sort_source(source, target, coo, job, release=True)
    if counts_duplicates:
        warn_of_rounding(sorted_, job)
    else:
        _warn_of_changes(source, target, sorted_, job)
    return sorted_


def _sort_source(
    source: Source, target: Target, encoding: Encoding, job: Job, release: bool
) -> Sorted:
    entries = _prepared(source.entries, target)
    entries = entries._replace(shape=fit_blocks(encoding, entries.shape, target.pad))
    duplicates = target.duplicates or "sum"
    release = release and not _joins_files(entries)  # Any duplicates are traced to their files.
    if duplicates == "keep" and not holds_duplicates(encoding):
        raise EncodingError(
            "duplicates can be kept only in a nonunique encoding", hint="use -e coo"
        )
    if duplicates in ("min", "max") and entries.dtype.kind == "c":
        raise DataError(f"complex duplicates have no {duplicates}", hint="use sum, first or last")
    if entries.dtype is PATTERN and target.dtype is None and duplicates == "sum":
        return _sum_pattern(entries, encoding, job, release)
    try:
        return sort(
            entries,
            encoding,
            job,
            duplicates,
            target.zeros == "drop",
            release and duplicates != "error",
        )
    except DuplicateError as error:
        traced = source.find_duplicates(source.entries, 1) if source.find_duplicates else []
        raise (traced[0] if traced else error) from None


def _prepared(entries: Entries, target: Target) -> Entries:
    if target.zeros == "keep":  # Dropping waits until duplicates are merged.
        entries = transforms.with_zeros(entries, target.zeros)
    return transforms.cast(entries, target.dtype or entries.dtype)


def _sum_pattern(entries: Entries, encoding: Encoding, job: Job, release: bool) -> Sorted:
    """A pattern entry is worth 1, so a pattern with duplicates sums to counts."""
    grouped = any(
        level.slots for level in encoding.levels
    )  # Groups cannot be fitted before merging.
    listed = sort(
        entries,
        Encoding.parse("coo", encoding.rank) if grouped else encoding,
        job,
        "keep",
        release=release,
    )
    if not (listed.repeats or grouped):
        return listed
    summed = sort(
        transforms.cast(listed.entries(), I64 if listed.repeats else PATTERN), encoding, job
    )
    listed.discard(job)
    return summed
