"""The stored tensor that users hold."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part
from sparsel.entries.storage import Storage
from sparsel.entries.transforms import Index
from sparsel.formats import files
from sparsel.formats.base import Written
from sparsel.formats.files import Destination, StrPath
from sparsel.model.dtypes import F64, Array, ValueType
from sparsel.model.errors import DataError, SparselWarning, UsageError, choose, warn_caller
from sparsel.model.shapes import Shape
from sparsel.model.spans import spans
from sparsel.model.units import counted, format_shape
from sparsel.native.batch import public_values
from sparsel.native.buffers import Scratch
from sparsel.pipeline.conversion import ZEROS, Source, Target, convert
from sparsel.runtime.job import Job
from sparsel.runtime.settings import current_settings, overridden


class Tensor:
    """An immutable sparse tensor in some encoding. Make one with `read` or a `from_` function.

    Methods that make a tensor take these keywords, as the command takes the options:
    `dtype`, `pos_width`, `crd_width`, `zeros`, `pad` and `duplicates`.
    """

    __slots__ = ("__weakref__", "_format", "_storage", "comments")

    def __init__(
        self, storage: Storage, comments: tuple[str, ...] = (), format: str | None = None
    ) -> None:
        self._storage = storage
        self._format = format
        self.comments = comments

    @property
    def layout(self) -> Layout:
        return self._storage.layout

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> ValueType:
        return self.layout.dtype

    @property
    def encoding(self) -> Encoding:
        return self.layout.encoding

    @property
    def level_sizes(self) -> Shape:
        return self.layout.level_sizes

    @property
    def entries(self) -> int:
        """How many values are stored, fill included."""
        return self.layout.entries

    @property
    def nbytes(self) -> int:
        return self.layout.nbytes

    def positions(self, level: int) -> Array:
        """A read-only view of a level's positions."""
        return self._array("positions", level)

    def coordinates(self, level: int) -> Array:
        """A read-only view of a level's coordinates."""
        return self._array("coordinates", level)

    def _array(self, role: str, level: int) -> Array:
        array = self._storage.arrays.get(f"{role}_{level}")
        if array is None:
            raise UsageError(f"level {level} of {self.encoding.map} has no {role}")
        return _read_only(array)

    @property
    def values(self) -> Array:
        """A read-only view of the stored values."""
        return public_values(_read_only(self._storage.values), self.dtype, self.entries)

    def count_fill(self) -> int:
        """How many stored values are zeros that only the encoding calls for."""
        if not self.encoding.has_fill:
            return 0
        with Job() as job:
            return sum(
                job.stream(
                    partial(_count_zeros, self._storage), spans(self.entries, job.chunk_entries(1))
                )
            )

    def convert(self, encoding: str | Encoding | None = None, **options: Any) -> "Tensor":
        """The same tensor in another encoding."""
        from sparsel.pipeline.shortcuts.blocking import block
        from sparsel.pipeline.shortcuts.transposing import transpose

        target = Target.checked(encoding, **options)
        if target.encoding is not None and target == Target(target.encoding):
            with Job() as job:
                given = (self._storage, Encoding.parse(target.encoding, self.rank), job)
                if direct := transpose(*given) or block(*given):
                    return Tensor(direct, self.comments, self._format)
        return build(partial(source_of, self), target)

    def permute(
        self, dimensions: Iterable[int], encoding: str | Encoding | None = None, **options: Any
    ) -> "Tensor":
        """Reorder the dimensions, as `numpy.transpose` does."""
        return self._changed(
            lambda entries: transforms.permute(entries, dimensions), encoding, options
        )

    def reshape(
        self,
        shape: Iterable[int],
        encoding: str | Encoding | None = None,
        *,
        order: str = "C",
        **options: Any,
    ) -> "Tensor":
        """Reshape, as `numpy.reshape` does. One size may be -1."""
        return self._changed(
            lambda entries: transforms.reshape(entries, shape, order), encoding, options
        )

    def unfold(
        self,
        dimension: int,
        encoding: str | Encoding | None = None,
        *,
        order: str = "C",
        **options: Any,
    ) -> "Tensor":
        """The matrix with one row per slice of `dimension`."""
        return self._changed(
            lambda entries: transforms.unfold(entries, dimension, order), encoding, options
        )

    def slice(
        self,
        indices: Index | Iterable[Index],
        encoding: str | Encoding | None = None,
        **options: Any,
    ) -> "Tensor":
        """Index with integers and slices, as NumPy does: `t.slice(numpy.s_[0:100, :, 7])`."""
        return self._changed(lambda entries: transforms.select(entries, indices), encoding, options)

    def _changed(
        self,
        change: Callable[[Entries], Entries],
        encoding: str | Encoding | None,
        options: dict[str, Any],
    ) -> "Tensor":
        def open_source(job: Job) -> Source:
            source = source_of(self, job)
            return source.changed(change(source.entries))

        return build(open_source, Target.checked(encoding, **options))

    def write(
        self, path: StrPath, format: str | None = None, *, symmetry: str = "general", **options: Any
    ) -> Written:
        """Write to a file, or to `-`. The format is `format`, or else follows the suffix."""
        destination = Destination.checked(path, format, symmetry)
        return files.write(
            partial(source_of, self), destination, Target.checked(**options), distributable=False
        )

    def iter_entries(
        self, chunk_size: int | None = None, *, zeros: str = "auto"
    ) -> Iterator[tuple[Array, Array]]:
        """Yield `(coords, values)` chunks in storage order. `coords` is int64, of shape (rank, n).

        Fill is skipped unless `zeros` is `keep`; `drop` skips explicit zeros too.
        """
        if chunk_size is not None and chunk_size < 1:
            raise UsageError(f"the chunk size must be 1 or more, not {chunk_size}")
        tuning = current_settings().tuning
        with (
            overridden(tuning=tuning._replace(chunk_entries=chunk_size or tuning.chunk_entries)),
            Job() as job,
        ):
            entries = self._storage.entries(job)
        entries = transforms.with_zeros(entries, choose("choice of zeros", zeros, ZEROS))
        chunks = (_as_arrays(part) for part in entries.parts)
        return (chunk for chunk in chunks if len(chunk[1]))

    def to_coo(self, *, zeros: str = "auto") -> tuple[Array, Array]:
        """All of `iter_entries` as one pair of new arrays."""
        import numpy as np

        nothing = (np.empty((self.rank, 0), np.int64), np.empty(0, self.dtype.dtype))
        coordinates, values = zip(nothing, *self.iter_entries(zeros=zeros), strict=True)
        return np.concatenate(coordinates, axis=1), np.concatenate(values)

    def to_dense(self) -> Array:
        """A new NumPy array, with any duplicates summed."""
        with Job() as job:
            target = Target("dense", self.dtype if self.dtype.itemsize else F64)
            storage = convert(source_of(self, job), target, job).storage(job)
        storage.values.flags.writeable = True  # The storage ends here, so this is the caller's.
        values = public_values(storage.values, storage.layout.dtype, storage.layout.entries)
        try:
            return values.reshape(self.shape)
        except ValueError:  # It has no cells, but NumPy still limits its other sizes.
            raise DataError(f"NumPy has no array of shape {format_shape(self.shape)}") from None

    def to_scipy(self) -> Any:
        """A SciPy sparse array: CSR, CSC, BSR or DIA, sharing memory where it can, or else COO."""
        from sparsel.formats.interop import scipy

        return scipy.export(self._storage)

    def to_torch(self) -> Any:
        """A PyTorch sparse tensor: CSR, CSC, BSR or BSC where the encoding is one, or else COO."""
        from sparsel.formats.interop import torch

        return torch.export(self._storage)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise UsageError("a dense array of a tensor is always a copy", hint="call to_dense")
        return self.to_dense() if dtype is None else self.to_dense().astype(dtype, copy=False)

    def __eq__(self, other: object) -> bool:
        """By identity, so that tensors can key a dictionary whatever they hold."""
        if not isinstance(other, Tensor):
            return NotImplemented
        if other is not self:
            (current_settings().on_warning or warn_caller)(
                SparselWarning(
                    "== asks whether two tensors are one object; "
                    "sparsel.diff(a, b).same compares their values"
                )
            )
        return other is self

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        storage = self._storage  # Never as a mapping: the file may be gone when this is loaded.
        return Tensor, (
            Storage(storage.layout, storage.arrays, storage.strict),
            self.comments,
            self._format,
        )

    def __repr__(self) -> str:
        name = self.encoding.name or self.encoding.map
        entries = counted(self.entries, "entry")
        return f"<sparsel.Tensor {format_shape(self.shape)}, {self.dtype}, {name}, {entries}>"

    def _repr_html_(self) -> str:
        from sparsel.api.notebook import layout_html

        return layout_html(self._storage)


def storage_of(tensor: Tensor) -> Storage:
    return tensor._storage


def source_of(tensor: Tensor, job: Job) -> Source:
    return Source.of_storage(tensor._storage, job)._replace(
        comments=tensor.comments, format=tensor._format
    )


def build(open_source: Callable[[Job], Source], target: Target) -> Tensor:
    with Job() as job:
        source = open_source(job)
        return Tensor(convert(source, target, job).storage(job), source.comments, source.format)


def _read_only(array: Array) -> Array:
    """A view that cannot be made writable again: the kernels trust these arrays."""
    import numpy as np

    return np.frombuffer(array.data, array.dtype)


def _count_zeros(storage: Storage, span: range, scratch: Scratch) -> int:
    from sparsel.native.checks import survey_values

    storage.unload()
    return survey_values(
        storage.values[span.start : span.stop], storage.layout.dtype, len(span)
    ).zeros


def _as_arrays(part: Part) -> tuple[Array, Array]:
    import numpy as np

    batch = part.load(Scratch())
    coordinates = np.empty((len(batch.columns), batch.length), np.int64)
    for row, column in zip(coordinates, batch.columns, strict=True):
        np.copyto(row, column, casting="unsafe")
    return coordinates, public_values(batch.values, batch.dtype, batch.length)
