"""Python's zipfile finds our members, wherever they lie and however large they are."""

import zipfile
import zlib

import pytest

from sparsel.formats.zip_headers import Entry, directory


@pytest.mark.parametrize("alignment", [0, 64])
@pytest.mark.parametrize("size", [0, 2**31 - 1, 2**31, 2**32 + 5])
def test_a_member_is_found_after_one_of_any_size(tmp_path, size, alignment):
    hole = Entry("hole", 0, alignment, 0o600)
    last = Entry("last", hole.start + size, alignment, 0o644)
    hole.size, last.size, last.crc = size, 3, zlib.crc32(b"abc")
    with open(tmp_path / "a.zip", "wb") as file:
        file.write(hole.local_header())
        file.seek(last.offset)
        file.write(last.local_header() + b"abc")
        file.write(directory([hole, last], last.start + 3))
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        found = [(each.file_size, each.external_attr >> 16) for each in archive.infolist()]
        assert found == [(size, 0o600), (3, 0o644)]
        assert archive.read("last") == b"abc"
    assert last.start % (alignment or 1) == 0
