"""An archive of plain arrays, as `numpy.savez` writes. The one that is named is a dense tensor."""

from contextlib import closing
from math import prod

from sparsel.encodings.layout import dense_layout
from sparsel.entries.paging import PagedStorage
from sparsel.formats.arrays.archive import Archive
from sparsel.formats.base import Header, Member, Reading, Scanned
from sparsel.formats.choosing import NoMemberPicked, of_member, pick
from sparsel.model.errors import DataError, quote
from sparsel.pipeline.arrays import value_array
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job


def scan_archive(archive: Archive, options: Reading, job: Job) -> Scanned:
    if options.member is None:
        message = (
            f"the archive holds {quote(', '.join(archive.names))}, which is not a sparse array of "
            "SciPy, pydata/sparse or Binsparse"
        )
        hint = "save a matrix with scipy.sparse.save_npz, and unzip any other archive"
        members = [_member(archive, name) for name in archive.names]
        if not any(each.stored_type for each in members):
            raise DataError(message, hint=hint)
        hint = (
            "--member reads one of its arrays as a dense tensor; "
            "save a sparse matrix with scipy.sparse.save_npz"
        )
        raise NoMemberPicked(message, hint=hint).about("npz", members)
    name = pick("npz", [*map(Member, archive.names)], options).name
    described = archive.describe(name)
    shape, dtype, by_columns = described.shape, described.value_type, described.order == "F"

    def load() -> Source:
        with closing(archive):
            array = archive.read(name)
        values, _ = value_array(array.T if by_columns else array, job)
        storage = PagedStorage(dense_layout(shape, dtype, by_columns), {"values": values}, True)
        return Source.of_dense(storage, job)

    header = Header("npz", len(shape), shape, prod(shape), dtype)
    return Scanned(of_member(header, name, [_member(archive, name)], options), load)


def _member(archive: Archive, name: str) -> Member:
    try:
        described = archive.describe(name)
    except DataError:  # That is an error only if it is picked.
        return Member(name)
    return Member(name, described.shape, str(described.dtype))
