"""Ranks encodings by their exact bytes. It counts nodes, and builds nothing."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from math import prod
from typing import Any

from sparsel.analysis.census import Diagonals, count_distinct, count_surpluses, take_census
from sparsel.analysis.ordered import as_stored, merged, order_of
from sparsel.analysis.slot_counts import count_by_sorting, suits_ell
from sparsel.api.plan import Input, merged_by_rule
from sparsel.encodings.encoding import PACKED_WIDTHS, Encoding, fit_blocks, node_spans
from sparsel.encodings.layout import (
    Layout,
    count_nodes,
    greatest_position,
    narrowest_width,
    needed_bits,
    stored_type,
)
from sparsel.encodings.levels import Level
from sparsel.encodings.names import coo_letters
from sparsel.encodings.padding import padded_level, with_slots
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, count_entries, count_zeros, least_shape
from sparsel.model.dtypes import PATTERN, TypeName
from sparsel.model.errors import DataError
from sparsel.model.limits import MAX_SIZE
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.native.counting import BLOCK_SIDES, ELL_SIDES
from sparsel.pipeline.assembly import plan_layout
from sparsel.pipeline.batching import check_even
from sparsel.pipeline.slot_counting import survey_fibres
from sparsel.pipeline.sorting import Sorted, sort
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job

_EXHAUSTIVE_RANK = 4
_ALL_MIXES_RANK = 6
_STRUCTURES = ((4, 8), (2, 4), (1, 4))  # A tensor that fits one fits those before it.


class Candidate(NamedTuple):
    encoding: Encoding  # With the narrowest widths.
    name: str
    bytes: int
    padded: bool  # It needs `pad`, and its bytes are those of the grown shape.
    entries: int  # Fill included.
    fill: float  # The share of those that are fill.
    padding: float = 0.0  # The share that are in empty slots, as of ELL. They count as fill too.


class Advice(NamedTuple):
    candidates: list[Candidate]  # Smallest first.
    exhaustive: bool  # False if level orders were searched greedily.
    shape: Shape
    entries: int
    zeros: int = 0  # Entries whose value is zero. They are sized like any other.

    @property
    def packed(self) -> list[Candidate]:
        """The n:m candidates again, with packed coordinates, which are never a default."""
        packed = filter(None, map(_with_packed_places, self.candidates))
        return sorted(packed, key=lambda each: each.bytes)

    def summary(self) -> dict[str, Any]:
        rows, packed = (
            [{**each._asdict(), "encoding": str(each.encoding)} for each in candidates]
            for candidates in (self.candidates, self.packed)
        )
        facts = {"exhaustive": self.exhaustive, "zeros": self.zeros}
        return {"candidates": rows, **facts, "packed": packed}


def _with_packed_places(candidate: Candidate) -> Candidate | None:
    """An n:m candidate has one array of coordinates, with a byte for each entry."""
    encoding, entries = candidate.encoding, candidate.entries
    last = encoding.levels[-1] if encoding.levels else None
    if not (last and last.traits.fills and last.traits.has_coordinates):
        return None
    needed = needed_bits(0, last.axis.operand - 1)
    bits = next(width for width in PACKED_WIDTHS if width >= needed)
    return candidate._replace(
        encoding=encoding.with_widths(encoding.pos_width, bits),
        bytes=candidate.bytes - entries + -(-entries * bits // 8),
    )


def advise(
    source: Input, *, dtype: "TypeName | None" = None, duplicates: str | None = None
) -> Advice:
    """Size the tensor under level orders and mixes, blocks, diagonals, the ELL family and n:m."""
    target = Target.checked(dtype=dtype, duplicates=duplicates)
    with Job() as job:
        opened = merged_by_rule(source, target).open(job, target)
        adviser = _Adviser(merged(opened.load(), target.dtype, job).entries, job)
        found = {each.encoding.levels: each for each in adviser.candidates()}
        ranked = sorted(found.values(), key=_merit)
        exhaustive = adviser.rank <= _EXHAUSTIVE_RANK
        return Advice(ranked, exhaustive, adviser.shape, adviser.length, adviser.zeros)


def _merit(candidate: Candidate) -> tuple[int, bool, bool, int]:
    """Of two that take the same room, the plainer comes first."""
    has_slots = candidate.encoding.padded_depth is not None
    return candidate.bytes, has_slots, candidate.padded, len(candidate.name)


class _Adviser:
    """Takes its counts from a census or from marks where it can, and else from a sort for each."""

    def __init__(self, entries: Entries, job: Job) -> None:
        self.shape, self.rank = entries.shape, len(entries.shape)
        self._job, self._entries = job, entries
        self._pattern = transforms.cast(entries, PATTERN)  # Keys alone sort twice as fast.
        self._census = census = take_census(entries, job)
        # A compressed level has a node for each distinct tuple of the dimensions down to it.
        self._distinct: dict[frozenset[int], int] = {}
        self._surpluses: dict[tuple[int, int], int] = {}
        self._squares: dict[int, int] = {}  # By their side, the blocks that hold any entry.
        self._slots: dict[str, int] = (census and census.slots) or {}
        if census:
            self.length, self.zeros, self._used = census.entries, census.zeros, census.used
            self._distinct = {frozenset([at]): count for at, count in enumerate(census.distinct)}
        else:
            self.length, self.zeros = count_entries(entries, job), count_zeros(entries, job)
            self._used = least_shape(entries, job) or (0,) * self.rank
            if self.rank > 1:  # The prefixes of the order that they are in need no sort.
                self._sort_prefixes(as_stored(self._pattern), order_of(entries))
        self._distinct[frozenset(range(self.rank))] = self.length

    def candidates(self) -> Iterator[Candidate]:
        for order in self._orders():
            counts = [self._distinct[frozenset(order[: depth + 1])] for depth in range(self.rank)]
            for letters in self._mixes():
                encoding = Encoding.parse(
                    f"{letters}:{','.join(map(str, order))}" if order else "dense", self.rank
                )
                opened = [counts[span - 1] for span in node_spans(encoding)]  # Span 0: every entry.
                yield self._sized(encoding, opened)
        if self.rank == 2:
            yield from self._blocks()
            yield from self._diagonals()
        if self.rank > 2:
            yield from self._batches()
        if suits_ell(self.shape, self.length):
            yield from self._ell_family()
        if self.rank:
            yield from self._structured()

    def _mixes(self) -> list[str]:
        rank = self.rank
        mixes = ["".join(mix) for mix in product("ds", repeat=min(rank, _ALL_MIXES_RANK))]
        if rank > _ALL_MIXES_RANK:
            mixes = [a * cut + b * (rank - cut) for a, b in ("ds", "sd") for cut in range(rank)]
        tails = (("", rank), ("d", rank - 1), ("s", rank - 1))
        return mixes + [head + coo_letters(length) for head, length in tails if length > 1]

    def _orders(self) -> list[tuple[int, ...]]:
        everything = range(self.rank)
        orders = (
            list(permutations(everything))
            if self.rank <= _EXHAUSTIVE_RANK
            else [tuple(everything), self._greedy_order()]
        )

        def unknown(order: Sequence[int]) -> int:
            return sum(frozenset(order[:end]) not in self._distinct for end in range(1, self.rank))

        while unknown(order := max(orders, key=unknown)):
            self._count_prefixes(order[:-1])
        return orders

    def _greedy_order(self) -> tuple[int, ...]:
        """At each level, take the dimension that opens the fewest nodes."""
        order: list[int] = []
        while remaining := [at for at in range(self.rank) if at not in order]:
            if self._distinct.get(frozenset(order)) == self.length:  # No order can open more.
                self._distinct[frozenset([*order, remaining[0]])] = self.length
                remaining = remaining[:1]
            order.append(min(remaining, key=lambda at: self._count_prefixes([*order, at])))
        return tuple(order)

    def _count_prefixes(self, order: Sequence[int]) -> int:
        prefixes = [frozenset(order[:end]) for end in range(1, len(order) + 1)]
        for end in range(len(order), 0, -1):
            if prefixes[end - 1] in self._distinct:
                continue
            projected = transforms.project(self._pattern, order[:end])
            if (count := count_distinct(projected, self._job)) is None:
                self._sort_prefixes(projected, order[:end])
            else:
                self._distinct[prefixes[end - 1]] = count
        return self._distinct[prefixes[-1]]

    def _sort_prefixes(self, projected: Entries, order: Sequence[int]) -> None:
        counted = self._count(projected, Encoding.parse("csf", len(order)))
        for end in range(1, len(order) + 1):
            self._distinct[frozenset(order[:end])] = sum(counted.opened(end))

    def _count(self, entries: Entries, encoding: Encoding, bell: str | None = None) -> Sorted:
        """The longest row of blocks is noted as the K of any `bell` that is named."""
        counted = sort(entries, encoding, self._job)
        if bell:
            self._slots[bell] = survey_fibres(counted, 1, None, (), self._job).longest
        counted.discard(self._job)
        return counted

    def _count_padded(
        self, entries: Entries, encoding: Encoding, bell: str | None = None
    ) -> Sorted | None:
        try:
            shape = fit_blocks(encoding, self.shape, pad=True)
            return self._count(entries._replace(shape=shape), encoding, bell)
        except DataError:  # It does not fit, or the padded shape is past the limit.
            return None

    def _blocks(self) -> Iterator[Candidate]:
        for side in (side for side in BLOCK_SIDES if side <= max(self.shape)):
            for size, blocks in self._count_blocks(side):
                self._squares.setdefault(side, blocks)
                for name in ("bsr", "bsc"):
                    yield self._sized(Encoding.parse(f"{name}:{size}"), [blocks] * 4)

    def _count_blocks(self, side: int) -> Iterator[tuple[str, int]]:
        """The square, tall and wide blocks that hold any entry."""
        is_wanted = side in ELL_SIDES and suits_ell(self.shape, self.length)
        bell = f"bell:{side}" if is_wanted and f"bell:{side}" not in self._slots else None
        if self._census and not bell:
            for height, width in ((side, side), (side, 1), (1, side)):
                yield f"{height}x{width}", self._census.blocks[height, width]
            return
        down = f"i floordiv {side} : dense"
        across = f"j floordiv {side} : compressed, j mod {side}"
        # A tall block is one column of a square one.
        by_squares = f"(i, j) -> ({down}, {across} : compressed, i mod {side} : dense)"
        if counted := self._count_padded(self._pattern, Encoding.parse(by_squares), bell):
            yield f"{side}x{side}", sum(counted.opened(2))
            yield f"{side}x1", sum(counted.opened(3))
        # The entries are in this order already.
        by_rows = f"(i, j) -> (i : dense, {across} : dense)"
        if counted := self._count_padded(self._pattern, Encoding.parse(by_rows)):
            yield f"1x{side}", sum(counted.opened(2))

    def _ell_family(self) -> Iterator[Candidate]:
        if "ell" not in self._slots:
            self._slots |= count_by_sorting(self._pattern, self._job)
        for name, slots in sorted(self._slots.items()):
            encoding = Encoding.parse(name)
            _, level = padded_level(encoding)
            side = level.axis.operand or 1
            if side > 1 and side not in self._squares:
                continue
            stated = encoding if level.slice_height else with_slots(encoding, slots)
            width = narrowest_width(0, (self._used[1] - 1) // side, signed=True)
            sized = self._sized(stated, [slots] * len(encoding.levels), width)
            taken = self._squares.get(side, self.length) * side**2
            yield sized._replace(
                encoding=sized.encoding.with_levels(encoding.levels),
                name=name,
                padding=1 - taken / sized.entries if sized.entries else 0.0,
            )

    def _diagonals(self) -> Iterator[Candidate]:
        for diagonal in ("j - i", "i + j"):
            forms = [
                Encoding.parse(f"(i, j) -> ({diagonal} : compressed, {run} : range)")
                for run in "ji"
            ]
            count, least, greatest = (
                self._census.diagonals[diagonal] if self._census else self._sort_diagonals(forms[0])
            )
            if needed_bits(least, greatest, signed=True) > 64:
                continue
            for encoding in forms:
                width = narrowest_width(least, greatest, signed=True)
                yield self._sized(encoding, [count] * 2, width)

    def _sort_diagonals(self, encoding: Encoding) -> Diagonals:
        counted = self._count(self._pattern, encoding)
        bias = encoding.levels[0].axis.bias(self.shape)
        ends = [counted.pieces[0].first, counted.pieces[-1].last] if counted.pieces else []
        offsets = [counted.keys.unpack(key)[0] - bias for key in ends] or [0]
        return Diagonals(sum(counted.opened(1)), offsets[0], offsets[-1])

    def _batches(self) -> Iterator[Candidate]:
        batches = prod(self.shape[:-2])
        occupied = self._distinct[frozenset(range(self.rank - 2))]
        if not self.length or occupied < batches or self.length % batches:
            return
        # Batched COO is even just when they are, and has few positions to look at.
        *above, rows, columns = Encoding.parse("batch:csr", self.rank).levels
        coo = Encoding.parse("coo", self.rank).levels
        levels = (*above, coo[0]._replace(axis=rows.axis), coo[-1]._replace(axis=columns.axis))
        listed = sort(self._pattern, Encoding(self.rank, levels), self._job)
        try:
            check_even(listed, plan_layout(listed, self._job), self._job)
        except DataError:
            return
        finally:
            listed.discard(self._job)
        for name in ("batch:csr", "batch:csc"):
            yield self._sized(Encoding.parse(name, self.rank), [self.length] * self.rank)

    def _structured(self) -> Iterator[Candidate]:
        for order in ("", ":1,0") if self.rank == 2 else ("",):
            for slots, group in _STRUCTURES:
                encoding = Encoding.parse(f"{slots}:{group}{order}", self.rank)
                if (listed := self._count_listed(encoding)) is None:
                    break
                yield self._sized(encoding, [0] * len(encoding.levels), listed=listed)

    def _count_listed(self, encoding: Encoding) -> int | None:
        """The entries that n:m keeps, or None if they do not fit. Only zeros can be left out."""
        surplus = self._surplus(encoding.levels[-1])
        if surplus is not None and not 0 < surplus <= self.zeros:
            return None if surplus else self.length
        counted = self._count_padded(self._entries, encoding)
        return None if counted is None else counted.length

    def _surplus(self, level: Level) -> int | None:
        """The entries for which the level's groups have no slot, if known without a sort."""
        dimension, _, group = level.axis
        if self._census:
            return self._census.surplus[level.slots, (1, group) if dimension else (group, 1)]
        is_innermost = dimension == order_of(self._entries)[-1]
        can_pad = self.shape[dimension] <= MAX_SIZE - group
        if not (is_innermost and can_pad and self._job.tuning.fast_paths):
            return None
        self._surpluses = self._surpluses or count_surpluses(self._pattern, _STRUCTURES, self._job)
        return self._surpluses[level.slots, group]

    def _sized(
        self,
        encoding: Encoding,
        opened: Sequence[int],
        crd_width: int | None = None,
        listed: int | None = None,
    ) -> Candidate:
        shape = fit_blocks(encoding, self.shape, pad=True)
        nodes = count_nodes(encoding, shape, opened)
        greatest = [
            (self._used[axis.dimension] - 1) // (axis.operand or 1)
            for axis in (level.axis for level in encoding.levels if level.traits.has_coordinates)
            if axis.operator in ("", "floordiv")
        ]
        widths = (
            narrowest_width(0, greatest_position(encoding, nodes)),
            crd_width or narrowest_width(0, max(greatest, default=0)),
        )
        layout = Layout(
            shape, stored_type(self._entries.dtype, encoding), encoding.with_widths(*widths), nodes
        )
        fill = (
            1 - (self.length if listed is None else listed) / layout.entries
            if layout.entries
            else 0.0
        )
        return Candidate(
            layout.encoding,
            encoding.name or encoding.map,
            layout.nbytes,
            shape != self.shape,
            layout.entries,
            fill,
        )
