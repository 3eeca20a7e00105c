"""Matrices of which level arrays store one triangle."""

from functools import partial

from sparsel.entries import transforms
from sparsel.entries.chunks import Chunk, Part, length_of
from sparsel.model.dtypes import PATTERN, ValueType
from sparsel.model.errors import DataError
from sparsel.model.units import format_shape
from sparsel.native.buffers import Scratch
from sparsel.native.checks import survey_triangles
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

_HINT = "if the matrix is general, say so in the header"


def bad_diagonal(symmetry: str, line: int | None = None) -> DataError:
    needs = "zero" if symmetry == "skew-symmetric" else "real"
    message = f"the diagonal of a {symmetry} matrix must be {needs}"
    return DataError(message, hint=_HINT, line=line)


def mirrored(source: Source, symmetry: str, job: Job, dtype: ValueType | None = None) -> Source:
    """The whole matrix, once the stored entries are seen to be one triangle of such a matrix.

    `dtype` is the type that is asked for, which may hold a negation that the file's type cannot.
    """
    if symmetry == "general":
        return source
    entries, shape = source.entries, source.entries.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise DataError(
            f"a {symmetry} file must hold a square matrix, but the shape is {format_shape(shape)}"
        )
    if entries.dtype is PATTERN and symmetry == "skew-symmetric":
        raise DataError("a pattern has no values, so it cannot be skew-symmetric")
    surveys = list(job.run("verifying", partial(survey_part, symmetry), entries.parts, length_of))
    if any(below for below, _, _ in surveys) and any(above for _, above, _ in surveys):
        raise DataError(f"a {symmetry} file stores one triangle, but this has both", hint=_HINT)
    if any(bad is not None for _, _, bad in surveys):
        raise bad_diagonal(symmetry)
    if symmetry == "skew-symmetric" and dtype is not None and dtype is not PATTERN:
        entries = transforms.cast(entries, dtype)
    return source.changed(transforms.mirror(entries, symmetry), source.labelling)


def survey_part(symmetry: str, part: Part | Chunk, scratch: Scratch) -> tuple[int, int, int | None]:
    return survey_triangles(part.load(scratch), symmetry)
