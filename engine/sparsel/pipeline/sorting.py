"""Entries to sorted, reduced and counted pieces: the middle of the pipeline."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import groupby

from sparsel.encodings.encoding import Encoding, dimension_order, node_spans
from sparsel.encodings.layout import coordinate_range, needed_bits
from sparsel.entries import remap
from sparsel.entries.chunks import EVERY, Chunk, Entries, Feed, Recipe, length_of
from sparsel.entries.staging import Staged, Unstaged
from sparsel.model.dtypes import ValueType
from sparsel.model.errors import DataError
from sparsel.model.keys import Key, Keys
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.native import batch_ops, record_ops
from sparsel.native.batch import Batch, join
from sparsel.native.buffers import Scratch, as_bytes, as_rows
from sparsel.native.lasting import Lasting
from sparsel.pipeline.partitioning import PackedFeed, Partitioner, Sizes
from sparsel.pipeline.records import Kept, Packer, Records, Slices, Unpacked, to_read
from sparsel.pipeline.reducing import DuplicateError as DuplicateError
from sparsel.pipeline.reducing import Rules, thin_out
from sparsel.runtime.job import Job
from sparsel.runtime.store import Store, new_shelf

DUPLICATES = ("sum", "mean", "first", "last", "min", "max", "keep", "error")
MERGES = ("sum", "min", "max", "mean")  # For entries that an operation makes meet.
_FEW = 2**14  # Entries for which codes, tasks and copies cost more than they save.


class Piece(NamedTuple):
    """Sorted records, all after those of the piece before, and what assembly must know of them."""

    records: Records
    keys: Keys
    length: int
    first: Key
    last: Key
    changes: dict[int, int]  # For a span of fields, how often it changes inside the piece.
    extremes: dict[int, tuple[int, int]]  # Of the levels whose coordinates might not fit.

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        return record_ops.unpack(self.keys, self.read(scratch, which), scratch)

    def read(self, scratch: Scratch, which: slice) -> memoryview:
        """Some of the records, which must not be overwritten."""
        return as_rows(as_bytes(to_read(self.records, scratch)[which]), self.keys.stride)

    def records_for(self, keys: Keys, scratch: Scratch) -> memoryview | None:
        """Its records, if they are just what these keys would make of its columns."""
        return self.records.load(scratch) if keys == self.keys else None

    def plain_records(self, scratch: Scratch) -> memoryview:
        """The records as the keys of the whole, which are never coded, describe them."""
        return record_ops.plain_records(self.keys, self.records.load(scratch), scratch)


class Sorted(NamedTuple):
    shape: Shape
    encoding: Encoding
    keys: Keys
    pieces: list[Piece]
    repeats: int  # Entries whose coordinates an earlier one had.
    distinct: bool
    rounded: int
    shelf: str  # Of the pieces that are spilled.

    def discard(self, job: Job) -> None:
        """Free the disk that the pieces take. They can still be counted, but no longer loaded."""
        job.store.discard(self.shelf)

    @property
    def length(self) -> int:
        return sum(map(length_of, self.pieces))

    def entries(self) -> Entries:
        recipe = Recipe(remap.from_levels(self.encoding, self.shape, biased=True))
        order = dimension_order(self.encoding) if self.distinct else None
        return Entries(self.shape, self.keys.dtype, (Feed(self.pieces, (recipe,)),), order)

    def opened(self, span: int) -> list[int]:
        """How many nodes each piece opens in a level with this span."""
        if span == 0:
            return [piece.length for piece in self.pieces]
        counts, before = [], None
        for piece in self.pieces:
            counts.append(1 + piece.changes.get(span, piece.length - 1))
            if before:
                counts[-1] -= self.keys.agree(piece.first, before.last, span)
            before = piece
        return counts


class _Outcome(NamedTuple):
    piece: Piece | None
    repeats: int = 0
    rounded: int = 0


def sort(
    entries: Entries,
    encoding: Encoding,
    job: Job,
    duplicates: str = "sum",
    drop_zeros: bool = False,
    release: bool = False,
    ascending: int = 0,
) -> Sorted:
    """Sort into the encoding's order. `release` frees the entries' chunks, which ends their use.

    The entries may be known to be in order already as far as the first `ascending` levels go.
    """
    shape = entries.shape
    keys, spans, watched = _keys_and_counts(encoding, tuple(shape), entries.dtype)
    is_fast, count, casts, drops_fill = job.tuning.fast_paths, 0, False, False
    for feed in entries.feeds:
        count += len(feed.recipes) * sum(map(length_of, feed.chunks))
        for recipe in feed.recipes:
            casts, drops_fill = casts or bool(recipe.casts), drops_fill or recipe.drops_fill
    shortest = _shortest_keys(entries, keys, count) if is_fast else keys
    rules = Rules(shape, encoding, shortest, duplicates, drop_zeros, spans, watched)
    if is_fast and drops_fill:
        from sparsel.entries.nonzeros import without_fill

        entries = without_fill(entries, dimension_order(encoding), job)
    feeds = [
        (feed, [Packer.for_recipe(recipe, shortest, encoding, shape) for recipe in feed.recipes])
        for feed in entries.feeds
    ]
    in_order = entries.order is not None and entries.order == dimension_order(encoding)
    shelf = new_shelf()
    # The fast path drops zeros before it casts, and a cast may round a value to zero.
    if in_order and not rules.slots and not (drop_zeros and casts) and is_fast:
        outcomes = _describe_in_order(feeds, rules, job)
    else:
        outcomes = _sort_slabs(feeds, rules, ascending, shelf, job) if ascending else []
        outcomes = outcomes or _sort_buckets(feeds, rules, shelf, job, release)

    pieces: list[Piece] = []
    repeats = rounded = 0
    for piece, own_repeats, own_rounded in outcomes:
        repeats, rounded = repeats + own_repeats, rounded + own_rounded
        if piece:
            repeats += bool(pieces) and pieces[-1].last == piece.first
            pieces.append(piece)
    distinct = duplicates != "keep" or not repeats
    return Sorted(shape, encoding, keys, pieces, repeats, distinct, rounded, shelf)


def _shortest_keys(entries: Entries, keys: Keys, count: int) -> Keys:
    """Coded keys, if every chunk holds codes that fit them and no value changes on the way."""
    codings = []
    for feed in entries.feeds:
        for chunk in feed.chunks:
            if count > _FEW and isinstance(chunk, Unstaged):
                chunk.encode()
            if not (isinstance(chunk, Staged) and chunk.coding):
                return keys
            if any(recipe.casts or recipe.bounds for recipe in feed.recipes):
                return keys
            codings.append(chunk.coding)
    return keys.coded(codings) if codings else keys


@lru_cache(16)  # The files of a series have the same.
def _keys_and_counts(
    encoding: Encoding, shape: Shape, dtype: ValueType
) -> tuple[Keys, frozenset[int], tuple[int, ...]]:
    keys = Keys.for_sizes(encoding.level_sizes(shape), dtype)
    return keys, _counted_spans(encoding), _watched_levels(encoding, shape)


@lru_cache(16)
def _counted_spans(encoding: Encoding) -> frozenset[int]:
    levels = zip(encoding.levels, node_spans(encoding), strict=True)
    spans = {span for level, span in levels if not level.traits.fills}
    return frozenset(spans - {0, len(encoding.levels)})  # These follow from the count of records.


def _watched_levels(encoding: Encoding, shape: Shape) -> tuple[int, ...]:
    if encoding.crd_width is None and sum(shape) < 2**63:  # Even a diagonal fits 64 bits.
        return ()
    return tuple(
        depth
        for depth, level in enumerate(encoding.levels)
        if level.traits.has_coordinates
        and needed_bits(*coordinate_range(level, shape), level.axis.is_diagonal)
        > (encoding.crd_width or 64)
    )


def _describe(
    rules: Rules, keys: Keys, home: Records, records: memoryview, repeats: int = 0
) -> Piece | None:
    if not records:
        return None
    extremes, changes = {}, {}
    for depth in rules.watched:
        extremes[depth] = record_ops.extremes(keys.fields[depth], records)
    for span in rules.spans:
        changes[span] = record_ops.count_changes(keys, records, span)
    if repeats and rules.duplicates == "keep":
        changes[len(keys.fields)] = record_ops.count_changes(keys, records, len(keys.fields))
    first, last = keys.key_of(records, 0), keys.key_of(records, -1)
    return Piece(home, keys, len(records), first, last, changes, extremes)


def _parts(feeds: Sequence[PackedFeed]) -> list[tuple[Chunk, Packer]]:
    return [(chunk, each) for feed, packers in feeds for chunk in feed.chunks for each in packers]


def _describe_in_order(feeds: Sequence[PackedFeed], rules: Rules, job: Job) -> list[_Outcome]:
    """Entries that are known to be in order stay where they are, and are packed on demand."""
    if rules.drop_zeros:
        feeds = [(feed, list(map(_dropping_fill, packers))) for feed, packers in feeds]
    parts = _parts(feeds)
    if (
        rules.spans
        or rules.watched
        or any(packer.recipe.filters or packer.recipe.casts for _, packer in parts)
    ):
        found = job.run("counting", partial(_describe_part, rules), parts, lambda x: x[0].length)
        return list(map(_at_home, found, parts) if job.cluster else found)
    # There is nothing to count, so the two ends of each chunk tell all.
    groups = []
    for packer, alike in groupby(parts, lambda part: part[1]):
        chunks = [chunk for chunk, _ in alike if chunk.length]
        groups += [(packer, chunks[at : at + 32]) for at in range(0, len(chunks), 32)]
    ends = job.run("counting", _describe_by_ends, groups, lambda x: sum(c.length for c in x[1]))
    return [each for some in ends for each in some]


def _describe_part(rules: Rules, part: tuple[Chunk, Packer], scratch: Scratch) -> _Outcome:
    home = Unpacked([part])
    records, rounded = home.load_counting(scratch)
    return _Outcome(_describe(rules, rules.keys, home, records), 0, rounded)


def _at_home(outcome: _Outcome, part: tuple[Chunk, Packer]) -> _Outcome:
    """A worker's answer has its own copy of the recipe, and of any large table in that."""
    return outcome._replace(
        piece=outcome.piece and outcome.piece._replace(records=Unpacked([part]))
    )


def _dropping_fill(packer: Packer) -> Packer:
    return packer._replace(recipe=packer.recipe._replace(drops_fill=True))


def _describe_by_ends(group: tuple[Packer, list[Chunk]], scratch: Scratch) -> list[_Outcome]:
    (packer, chunks), batches = group, []
    for chunk in chunks:
        with scratch.frame():
            ends = join([chunk.load(scratch, slice(None, None, max(chunk.length - 1, 1)))])
        batches += [ends] if ends.length == 2 else [ends, ends]
    keys, records = packer.keys, scratch.take_rows(2 * len(chunks), packer.keys.words)
    packer.for_keys_only().pack(join(batches), records, scratch)
    pairs = [
        (keys.key_of(records, at), keys.key_of(records, at + 1)) for at in range(0, len(records), 2)
    ]
    return [
        _Outcome(Piece(Unpacked([(chunk, packer)]), keys, chunk.length, *pair, {}, {}))
        for chunk, pair in zip(chunks, pairs, strict=True)
    ]


def _sort_slabs(
    feeds: Sequence[PackedFeed], rules: Rules, levels: int, shelf: str, job: Job
) -> list[_Outcome]:
    """There are none if the entries must be partitioned after all."""
    from sparsel.pipeline.slabs import cut_slabs

    parts = _parts(feeds)
    sizes = Sizes.for_records(sum(chunk.length for chunk, _ in parts), rules.keys, job)
    slabs = cut_slabs(parts, levels, sizes.largest_bucket, job) if job.tuning.fast_paths else None
    task = partial(_pack_and_sort, rules, job.store, shelf)
    return list(job.run("sorting", task, slabs, lambda slab: slab.length)) if slabs else []


def _sort_buckets(
    feeds: Sequence[PackedFeed], rules: Rules, shelf: str, job: Job, release: bool
) -> list[_Outcome]:
    unpacked = Unpacked(_parts(feeds))
    count = unpacked.length
    sizes = Sizes.for_records(count, rules.keys, job)
    if 0 < count <= min(sizes.bucket, sizes.run) and job.tuning.fast_paths and not job.cluster:
        outcomes = _sort_at_once(unpacked, count, rules, shelf, job)
        for feed, _ in feeds:
            if release and feed.release:
                for chunk in (*feed.chunks, None):
                    feed.release(chunk)
        return outcomes
    run_shelf = new_shelf()
    group_bits = rules.keys.fields[-1].mask.bit_length() if rules.slots else 0
    partitioner = Partitioner(rules.keys, group_bits, sizes, run_shelf, job)
    buckets: list[list[Slices]] = []
    for bucket in partitioner.buckets(feeds, release):
        portions = bucket.portions(sizes.run) if bucket.length > sizes.largest_bucket else [bucket]
        # Too many copies of one key: to be kept they need no sorting, else they are folded in turn.
        buckets += [[portion] for portion in portions] if rules.duplicates == "keep" else [portions]
    task = partial(_sort_bucket, rules, job.store, shelf)
    try:
        outcomes = list(
            job.run(
                "sorting", task, buckets, lambda portions: sum(part.length for part in portions)
            )
        )
    except DataError:  # The job may go on: to find the lines, or to try another encoding.
        job.store.discard(shelf)
        raise
    finally:
        job.store.discard(run_shelf)
    return [*outcomes, _Outcome(None, 0, partitioner.rounded)]


def _sort_at_once(
    unpacked: Unpacked, count: int, rules: Rules, shelf: str, job: Job
) -> list[_Outcome]:
    """A small tensor is one bucket as it is, and partitioning would take longer than sorting."""
    if count > _FEW:
        task = partial(_pack_and_sort, rules, job.store, shelf)
        return list(job.run("sorting", task, [unpacked], lambda _: count))
    outcome = _pack_and_sort(rules, job.store, shelf, unpacked, Lasting())
    job.report("sorting", count, count)
    return [outcome]


def _pack_and_sort(
    rules: Rules, store: Store, shelf: str, unpacked: Unpacked, scratch: Scratch
) -> _Outcome:
    records, rounded = unpacked.load_counting(scratch)
    if not records:
        return _Outcome(None, 0, rounded)
    records, _ = record_ops.sort(rules.keys, records, scratch)
    keys, records, repeats = _reduced(rules, records, [], scratch)
    home = _kept(keys, records, store, shelf, scratch)
    return _Outcome(_describe(rules, keys, home, records, repeats), repeats, rounded)


def _sort_bucket(
    rules: Rules, store: Store, shelf: str, portions: list[Slices], scratch: Scratch
) -> _Outcome:
    home = portions[0]
    if home.compartments > 1 and (outcome := _sort_compartments(rules, home, scratch)):
        return outcome
    records, moved = record_ops.sort(rules.keys, home.load(scratch), scratch)
    keys, records, repeats = _reduced(rules, records, portions[1:], scratch)
    if len(portions) > 1 or not home.runs.in_memory or keys != rules.keys:
        kept = _kept(keys, records, store, shelf, scratch)
        return _Outcome(_describe(rules, keys, kept, records, repeats), repeats)
    if moved or len(records) < home.length:
        home = home.overwritten(records)
    return _Outcome(_describe(rules, keys, home, records, repeats), repeats)


def _sort_compartments(rules: Rules, home: Slices, scratch: Scratch) -> _Outcome | None:
    """There is no outcome yet if the sorted records must still be merged, thinned or measured."""
    keys, levels = rules.keys, len(rules.keys.fields)
    with scratch.frame():
        ends, changes = home.held().sort(keys, home.length, [*rules.spans, levels], scratch)
        first, last = keys.key_of(ends, 0), keys.key_of(ends, 1)
    repeats = home.length - 1 - changes[levels]
    if rules.thins(repeats) or rules.watched:
        return None
    return _Outcome(Piece(home, keys, home.length, first, last, changes, {}), repeats)


def _kept(keys: Keys, records: memoryview, store: Store, shelf: str, scratch: Scratch) -> Kept:
    if store.adopts(scratch):
        return Kept(as_bytes(records), len(records), keys.stride)
    block = store.keep(shelf, records.nbytes, partial(batch_ops.copy, records), scratch)
    return Kept(block, len(records), keys.stride)


def _reduced(
    rules: Rules, records: memoryview, more: list[Slices], scratch: Scratch
) -> tuple[Keys, memoryview, int]:
    """Sorted records and any `more` of their one key, merged: keys, records and repeats."""
    keys = rules.keys
    repeats = len(records) - 1 - record_ops.count_changes(keys, records, len(keys.fields))
    if rules.thins(repeats) or more:
        plain, repeats = thin_out(rules, records, more, scratch)
        # A sum may have no code, and then this one bucket stays plain.
        coded = record_ops.coded_records(keys, plain, scratch) if keys.is_coded else None
        keys, records = (keys.plain(), plain) if coded is None else (keys, coded)
    return keys, records, repeats
