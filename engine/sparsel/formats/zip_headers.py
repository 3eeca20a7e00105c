"""The headers of an uncompressed ZIP64 archive, as `numpy.savez` has them but with no time stamp.

Loading zipfile takes as long as parsing a million entries, and its headers vary with its version.
"""

from collections.abc import Sequence
from struct import pack

STORED = 0  # The method of a member that is not compressed.
_VERSION, _UNIX, _FIRST_DAY = 45, 3, 0x21  # ZIP64 came in 4.5, and dates start in 1980.
_ALIKE = pack("<5H", _VERSION, 0, STORED, 0, _FIRST_DAY)  # No flags, and midnight.
_MOST = 2**31 - 1  # Anything larger goes in a ZIP64 field.
_ELSEWHERE = 2**32 - 1
_LOCAL_BYTES = 50  # With its ZIP64 field, but without the name.
_PADDING_ID = 0xD935  # The extra field that Android's tools use for the same purpose.


class Entry:
    """A member whose header is at `offset`, and its bytes at `start`. Set its `size` and `crc`."""

    def __init__(self, name: str, offset: int, alignment: int, mode: int) -> None:
        self.offset, self.size, self.crc = offset, 0, 0
        self._name, self._mode, self._extra = name.encode("ascii"), mode, b""
        self.start = offset + _LOCAL_BYTES + len(self._name)
        if alignment:
            padding = -(self.start + 6) % alignment
            self._extra = pack("<3H", _PADDING_ID, 2 + padding, alignment) + bytes(padding)
            self.start += len(self._extra)

    def _fields(self, size: int, extra: bytes) -> bytes:
        return _ALIKE + pack("<3L2H", self.crc, size, size, len(self._name), len(extra))

    def local_header(self) -> bytes:
        extra = self._extra + pack("<2H2Q", 1, 16, self.size, self.size)
        return b"PK\3\4" + self._fields(_ELSEWHERE, extra) + self._name + extra

    def central_header(self) -> bytes:
        size, offset, wide = self.size, self.offset, []
        if size > _MOST:
            size, wide = _ELSEWHERE, [size, size]
        if offset > _MOST:
            offset, wide = _ELSEWHERE, [*wide, offset]
        extra = (pack(f"<2H{len(wide)}Q", 1, 8 * len(wide), *wide) if wide else b"") + self._extra
        start = pack("<4s2B", b"PK\1\2", _VERSION, _UNIX) + self._fields(size, extra)
        return start + pack("<3H2L", 0, 0, 0, self._mode << 16, offset) + self._name + extra


def directory(entries: Sequence[Entry], offset: int) -> bytes:
    """All that follows the members, which end at `offset`."""
    data = b"".join([entry.central_header() for entry in entries])
    count, size = len(entries), len(data)
    if offset > _MOST:
        data += pack("<4sQ2H2L", b"PK\6\6", 44, _VERSION, _VERSION, 0, 0)
        data += pack("<4Q4sLQL", count, count, size, offset, b"PK\6\7", 0, offset + size, 1)
    return data + pack("<4s4H2LH", b"PK\5\6", 0, 0, count, count, size, min(offset, _ELSEWHERE), 0)
