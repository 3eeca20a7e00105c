"""Checks level arrays from elsewhere, before any kernel follows them."""

from collections.abc import Callable, Mapping
from functools import partial

from sparsel.encodings.encoding import Encoding, fit_blocks
from sparsel.encodings.layout import Layout, count_nodes
from sparsel.encodings.padding import padded_level, stated_slots, with_slots
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import BOOL, ValueType
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape
from sparsel.model.spans import even_ranges, spans
from sparsel.native.buffers import Scratch
from sparsel.native.checks import find_disorder, find_outside
from sparsel.native.nodes import count_first_stalls, count_stalls, listed
from sparsel.runtime.job import Job

_LONGEST_STRETCH = 2**20  # Of one long fibre, between letting its pages go.


def layout_from_lengths(
    shape: Shape, dtype: ValueType, encoding: Encoding, lengths: Mapping[str, int]
) -> Layout:
    """The layout of arrays with these names and lengths, if the encoding calls for just those."""
    Encoding.parse(encoding, len(shape))
    fit_blocks(encoding, shape, pad=False)
    if dtype == "pattern" and encoding.has_fill:
        raise DataError("a pattern cannot be stored with fill, since it has no values to mark it")
    opened = [lengths.get(f"coordinates_{depth}", 0) for depth in range(len(encoding.levels))]
    if encoding.padded_depth is not None:
        encoding = _with_implied_slots(encoding, shape, opened)
    layout = Layout(shape, dtype, encoding, count_nodes(encoding, shape, opened))
    if encoding.batch_levels:
        from sparsel.entries.batch_checks import check_shares

        check_shares(layout)
    any_widths = layout._replace(encoding=encoding.with_widths(64, 64))  # They may be unstated.
    wanted = {spec.name: spec.length for spec in any_widths.arrays}
    for name in wanted:
        if name not in lengths:
            raise DataError(f"the encoding needs the array {name}, which is missing")
    for name, length in lengths.items():
        if name not in wanted:
            raise DataError(f"the encoding has no array {name}")
        if length != wanted[name]:
            raise DataError(
                f"{name} has {length:,} items, but the levels call for {wanted[name]:,}"
            )
    return layout


def _with_implied_slots(encoding: Encoding, shape: Shape, opened: list[int]) -> Encoding:
    """A K that is not stated follows from the number of coordinates."""
    depth, level = padded_level(encoding)
    if level.slice_height or stated_slots(encoding) is not None:
        return encoding
    parents = (1, *count_nodes(encoding, shape, opened))[depth - level.shared]
    if parents and opened[depth] % parents:
        raise DataError(
            f"coordinates_{depth} has {opened[depth]:,} items, "
            f"which is not the same number for each of {parents:,} parents"
        )
    return with_slots(encoding, opened[depth] // (parents or 1))


def validate(storage: Storage, job: Job) -> None:
    """Refuse arrays that break their encoding, and note whether the entries strictly ascend."""
    layout = storage.layout
    levels, strict = layout.encoding.levels, True
    for depth, level in enumerate(levels):
        if level.traits.positions_per_parent:
            _check_positions(storage, depth, job)
        if level.traits.pads:
            from sparsel.entries.slot_validation import check_slots

            check_slots(storage, depth, partial(_first, storage, job=job))
        elif level.traits.has_coordinates:
            at = _first(storage, partial(_find_outside, depth), layout.nodes[depth], job)
            if at is not None:
                raise DataError(
                    f"coordinates_{depth}[{at}] is {storage.items[f'coordinates_{depth}'][at]}, "
                    f"outside a level of size {layout.level_sizes[depth]}"
                )
    for depth, level in enumerate(levels):
        if level.traits.has_coordinates and not (level.traits.is_branchless or level.traits.pads):
            strict &= _check_order(storage, depth, job)
    if (
        layout.dtype is BOOL
        and (at := _first(storage, _find_bad_bool, layout.entries, job)) is not None
    ):
        raise DataError(f"values[{at}] is a bool that is neither 0 nor 1")
    storage.strict = strict
    if layout.encoding.explicit_value:
        from sparsel.entries.explicit_values import verify_storage

        verify_storage(storage, job)
    storage.unload()


def _first(
    storage: Storage, find: Callable[[Storage, range, Scratch], int | None], length: int, job: Job
) -> int | None:
    task = partial(_search, find, storage)
    found = job.run("verifying", task, list(spans(length, 4 * job.chunk_entries(1))), len)
    return next((at for at in found if at is not None), None)


def _search(
    find: Callable[[Storage, range, Scratch], int | None],
    storage: Storage,
    within: range,
    scratch: Scratch,
) -> int | None:
    storage.unload()
    return find(storage, within, scratch)


def _check_positions(storage: Storage, depth: int, job: Job) -> None:
    name, nodes = f"positions_{depth}", storage.layout.nodes[depth]
    positions = storage.items[name]
    if storage.layout.encoding.batch_levels:
        from sparsel.entries.batch_checks import bad_position, find_bad_position

        at = _first(storage, partial(find_bad_position, depth), len(positions), job)
        if at is not None:
            raise bad_position(storage, depth, at)
        return
    first, last = (int(positions[0]), int(positions[-1])) if len(positions) else (0, 0)
    if (first, last) != (0, nodes):
        raise DataError(
            f"{name} runs from {first} to {last}, but must run from 0 to {nodes}, "
            "the number of coordinates"
        )
    at = _first(storage, partial(_find_bad_position, depth), len(positions), job)
    if at is not None:
        raise DataError(f"{name}[{at}] is {positions[at]}, which cannot follow {positions[at - 1]}")


def _find_bad_position(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    traits = storage.layout.encoding.levels[depth].traits
    return traits.find_bad_position(storage.levels[depth].positions, within)


def _find_outside(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    axis, shape = storage.layout.encoding.levels[depth].axis, storage.layout.shape
    return find_outside(
        storage.items[f"coordinates_{depth}"], axis.bias(shape), axis.size(shape), within
    )


def _find_bad_bool(storage: Storage, within: range, scratch: Scratch) -> int | None:
    return find_outside(storage.value_items, 0, 2, within)


def _check_order(storage: Storage, depth: int, job: Job) -> bool:
    """Check a level, with the singletons that tell its repeats apart. True if it is strict."""
    levels, nodes = storage.layout.encoding.levels, storage.layout.nodes[depth]
    level, end = levels[depth], depth + 1
    while not level.unique and end < len(levels) and levels[end].traits.is_branchless:
        end += 1
    is_plain = level.traits.positions_per_parent == 1 and not level.axis.is_diagonal
    is_plain = is_plain and storage.layout.batches == 1
    if is_plain and end == depth + 1 and _siblings_ascend(storage, depth, job):
        return True
    at = _first(storage, partial(_find_disorder, range(depth, end), True), nodes, job)
    if at is None or not level.ordered:
        return at is None
    if not level.unique:
        end = next((below for below in range(depth, end) if not levels[below].ordered), end)
        at = _first(storage, partial(_find_disorder, range(depth, end), False), nodes, job)
    if at is not None:
        raise DataError(
            f"coordinates_{depth}[{at}] is out of order, or repeats the one before it",
            hint="a level that allows that is marked nonordered or nonunique",
        )
    return False


def _siblings_ascend(storage: Storage, depth: int, job: Job) -> bool:
    """Counting needs no parent for each node: only a first child may fail to rise."""
    level = storage.levels[depth]

    def before(parent: int) -> int:
        return level.positions[parent]

    ends = even_ranges(level.parents, before, 4 * job.chunk_entries(1))
    return not any(
        job.run(
            "verifying",
            partial(_count_inner_stalls, storage, depth),
            list(ends),
            lambda span: before(span.stop) - before(span.start),
        )
    )


def _count_inner_stalls(storage: Storage, depth: int, parents: range, scratch: Scratch) -> int:
    storage.unload()
    positions, coordinates = storage.levels[depth][:2]
    first, stalls = positions[parents.start], 0
    for span in spans(positions[parents.stop] - first, _LONGEST_STRETCH):
        stalls += count_stalls(coordinates, range(first + span.start, first + span.stop))
        if span.start:
            storage.unload()
    return stalls - count_first_stalls(coordinates, positions, parents)


def _find_disorder(
    run: range, unique: bool, storage: Storage, within: range, scratch: Scratch
) -> int | None:
    layout, depth = storage.layout, run.start
    level, within = layout.encoding.levels[depth], range(max(within.start - 1, 0), within.stop)
    parents = listed(level.traits.parents_of(storage.levels[depth], within, scratch), scratch)
    return find_disorder(
        [storage.items[f"coordinates_{at}"] for at in run], unique, parents, within
    )
