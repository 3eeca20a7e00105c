"""A tensor as chunks of entries that have yet to be loaded: what flows down the pipeline."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Protocol

from sparsel.model.dtypes import ValueType
from sparsel.model.errors import CastError
from sparsel.model.shapes import Outline, Shape
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_coordinates
from sparsel.native import batch_ops
from sparsel.native.batch import Batch, public_values
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch
from sparsel.native.program import Remap
from sparsel.runtime.job import Job

if TYPE_CHECKING:
    from sparsel.native.selecting import Bounds

EVERY = slice(None)


class Chunk(Protocol):
    """Some entries, wherever they are. On a cluster it must pickle without them."""

    @property
    def length(self) -> int: ...

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        """Return the entries. They are contiguous unless `which` has a step."""


class Cast(NamedTuple):
    dtype: ValueType
    symmetry: str | None = None  # Mirrors the values first.


class Origin(NamedTuple):
    """The input that entries came from, so that a message can speak of it and not of the result."""

    path: str | None
    registers: tuple[int, ...]  # Those that hold its own coordinates.
    number: int | None = None  # Among several inputs, from 1.


class Recipe(NamedTuple):
    """What turns a chunk's columns and values into the tensor's."""

    remap: Remap
    drops_fill: bool = False
    casts: tuple[Cast, ...] = ()
    origin: Origin | None = None
    bounds: "tuple[Bounds, ...]" = ()  # Tests of the chunk's own values, before any cast.
    fill_is_gone: bool = False  # So `drops_fill` can no longer be undone.

    @property
    def filters(self) -> bool:
        return self.drops_fill or bool(self.bounds) or self.remap.filters

    def within_bounds(self, batch: Batch, scratch: Scratch) -> Batch:
        for bounds in self.bounds:
            batch = bounds.passing(batch, scratch)
        return batch

    def load(self, chunk: Chunk, scratch: Scratch) -> Batch:
        """What to apply it to. A chunk that can leave out its fill spares finding where that is."""
        if self.drops_fill and (sifted := getattr(chunk, "load_nonzeros", None)):
            batch: Batch = sifted(scratch)
            return batch
        return chunk.load(scratch)

    def apply(self, batch: Batch, scratch: Scratch) -> tuple[Batch, int]:
        """Also returns how many integers the casts rounded."""
        batch = self.within_bounds(batch, scratch)
        moved, rounded = self._moved(batch, self.remap, scratch), 0
        for cast in self.casts:
            try:
                moved, more = batch_ops.cast(moved, cast.dtype, cast.symmetry, scratch)
            except KernelFault as fault:
                raise self._cast_error(fault, batch, moved, cast) from None
            rounded += more
        return moved, rounded

    def _moved(self, batch: Batch, remap: Remap, scratch: Scratch) -> Batch:
        if remap.ops or self.drops_fill:
            return batch_ops.remap_to_columns(batch, remap, self.drops_fill, scratch)
        return batch._replace(columns=[batch.columns[at] for at in remap.outputs])

    def _cast_error(self, fault: KernelFault, loaded: Batch, moved: Batch, cast: Cast) -> CastError:
        origin = self.origin or Origin(None, tuple(self.remap.outputs))
        to_origin = self.remap.copy()
        to_origin.outputs = list(origin.registers)
        own = self._moved(loaded, to_origin, Scratch()).coordinates(fault.index)
        where = format_coordinates(own)
        if origin.number and not origin.path:
            where += f" of input {origin.number}"
        error = _unfit(python_value(moved, fault.index), where, fault.status, cast)
        error.path = origin.path
        return error


class Feed(NamedTuple):
    """Chunks, each of which goes through every recipe: a symmetric file's go through two."""

    chunks: Sequence[Chunk]
    recipes: tuple[Recipe, ...]
    release: Callable[[Chunk | None], None] | None = None  # Frees one chunk; with None, the rest.

    @property
    def path(self) -> str | None:
        origin = self.recipes[0].origin
        return origin.path if origin else None


class Part(NamedTuple):
    chunk: Chunk
    recipe: Recipe

    @property
    def length(self) -> int:
        """Entries before any filter."""
        return self.chunk.length

    def load(self, scratch: Scratch) -> Batch:
        return self.recipe.apply(self.recipe.load(self.chunk, scratch), scratch)[0]

    def load_span(self, span: range, scratch: Scratch) -> Batch:
        """What becomes of some of the chunk's entries."""
        return self.recipe.apply(self.chunk.load(scratch, slice(span.start, span.stop)), scratch)[0]


class Entries(NamedTuple):
    shape: Shape
    dtype: ValueType
    feeds: tuple[Feed, ...]
    # The dimensions by which the entries are known to ascend, without duplicates.
    order: tuple[int, ...] | None = None

    @property
    def outline(self) -> Outline:
        return Outline(len(self.shape), self.shape, self.dtype)

    @property
    def parts(self) -> list[Part]:
        return [
            Part(chunk, recipe)
            for feed in self.feeds
            for chunk in feed.chunks
            for recipe in feed.recipes
        ]

    def with_recipes(self, change: Callable[[Recipe], Recipe]) -> "Entries":
        feeds = [
            Feed(each.chunks, tuple(map(change, each.recipes)), each.release) for each in self.feeds
        ]
        return Entries(self.shape, self.dtype, tuple(feeds), self.order)

    def read_from(self, path: str | None) -> "Entries":
        """Mark the present coordinates as an input's own."""
        return self.with_recipes(
            lambda recipe: recipe._replace(origin=Origin(path, tuple(recipe.remap.outputs)))
        )

    def remapped(
        self, change: Callable[[Remap], Remap], shape: Shape, order: tuple[int, ...] | None
    ) -> "Entries":
        changed = self.with_recipes(lambda recipe: recipe._replace(remap=change(recipe.remap)))
        return changed._replace(shape=shape, order=order)


class HeldChunk(NamedTuple):
    batch: Batch

    @property
    def length(self) -> int:
        return self.batch.length

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        return self.batch.pick(which)


def held_entries(batch: Batch, shape: Shape, job: Job) -> Entries:
    """The entries of arrays in memory, whose coordinates are known to be inside `shape`."""
    pieces = spans(batch.length, job.chunk_entries(len(shape)))
    chunks = [HeldChunk(batch.pick(slice(piece.start, piece.stop))) for piece in pieces]
    return Entries(shape, batch.dtype, (Feed(chunks, (Recipe(Remap(len(shape))),)),))


length_of: "Callable[[Chunk | Part], int]" = attrgetter("length")


def count_entries(entries: Entries, job: Job) -> int:
    filtered = [part for part in entries.parts if part.recipe.filters]
    exact = sum(part.length for part in entries.parts if not part.recipe.filters)
    return exact + sum(job.run("counting", _count_part, filtered, length_of))


def _count_part(part: Part, scratch: Scratch) -> int:
    return part.load(scratch).length


def count_zeros(entries: Entries, job: Job) -> int:
    return sum(job.run("counting", _count_zeros, entries.parts, length_of))


def _count_zeros(part: Part, scratch: Scratch) -> int:
    from sparsel.native.checks import survey_values

    batch = part.load(scratch)
    return survey_values(batch.values, batch.dtype, batch.length).zeros


def count_rounded(entries: Entries, job: Job) -> int:
    """How many integers the casts round."""
    return sum(job.run("counting", _count_rounded, entries.parts, length_of))


def _count_rounded(part: Part, scratch: Scratch) -> int:
    return part.recipe.apply(part.chunk.load(scratch), scratch)[1]


def python_value(batch: Batch, entry: int) -> int | float | complex:
    value = public_values(batch.values, batch.dtype, batch.length)[entry]
    kind = batch.dtype.kind
    return complex(value) if kind == "c" else float(value) if kind == "f" else int(value)


def _unfit(value: int | float | complex, where: str, status: str, cast: Cast) -> CastError:
    dtype, symmetry = cast
    problem = {
        "NOT_WHOLE": f"is not an integer, which {dtype} needs",
        "NOT_REAL": f"has an imaginary part, which {dtype} would lose",
    }.get(status, f"does not fit {dtype}")
    subject = f"the {symmetry} mirror of {value}" if symmetry else f"the value {value}"
    hint = "choose a --dtype that holds it"
    if dtype == "bool":
        hint = "bool holds 0 and 1; --dtype pattern keeps only where the entries are"
    return CastError(f"{subject} at {where} {problem}", hint=hint)


def least_shape(entries: Entries, job: Job) -> Shape | None:
    """The shape that a reader would infer. Stops as soon as that is the true one."""
    least = None
    # As bulky answers, few are worked out ahead.
    for sizes in job.run("counting", _extent, entries.parts[::-1], length_of, bulky=True):
        if sizes is not None:
            least = tuple(map(max, least or sizes, sizes))
        if least == entries.shape:
            break
    return least


def _extent(part: Part, scratch: Scratch) -> Shape | None:
    batch = part.load(scratch)
    return (
        tuple(batch_ops.greatest(column) + 1 for column in batch.columns) if batch.length else None
    )
