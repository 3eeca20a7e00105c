"""Packing coordinates of 1, 2 or 4 bits into a file, from windows that may share a byte."""

from sparsel.entries.storage import Place
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch
from sparsel.native.filing import packed
from sparsel.runtime.fileio import write_at


class Written(NamedTuple):
    """Some whole bytes of an array, and the coordinates at each end that fill no byte."""

    checksum: int
    nbytes: int
    before: bytes = b""
    after: bytes = b""


def write_packed(
    coordinates: memoryview, first: int, bits: int, place: Place, scratch: Scratch
) -> Written:
    """Write just the bytes that no other window has a part of."""
    from isal.isal_zlib import crc32

    per_byte = 8 // bits
    start = min(-first % per_byte, len(coordinates))
    stop = len(coordinates) - (len(coordinates) - start) % per_byte
    data = packed(coordinates[start:stop], bits, scratch)
    write_at(place[0], place[1] + (first + start) // per_byte, data)
    return Written(crc32(data), len(data), bytes(coordinates[:start]), bytes(coordinates[stop:]))


class Seams:
    """Given an array's windows in order, it writes the bytes between them, and sums them all."""

    def __init__(self, place: Place, bits: int) -> None:
        self._place, self._bits = place, bits
        self._waiting, self._nbytes, self._checksum = b"", 0, 0

    def add(self, written: Written) -> None:
        from isal.isal_zlib import crc32_combine

        self._waiting += written.before
        if len(self._waiting) * self._bits == 8:
            self._write_waiting()
        self._checksum = crc32_combine(self._checksum, written.checksum, written.nbytes)
        self._nbytes += written.nbytes
        self._waiting += written.after

    def finish(self) -> int:
        """Return the CRC-32 of the whole array."""
        if self._waiting:
            self._write_waiting()
        return self._checksum

    def _write_waiting(self) -> None:
        from isal.isal_zlib import crc32

        coordinates = memoryview(self._waiting.ljust(8 // self._bits, b"\0"))
        byte = packed(coordinates, self._bits, Scratch())
        write_at(self._place[0], self._place[1] + self._nbytes, byte)
        self._waiting, self._checksum = b"", crc32(byte, self._checksum)
        self._nbytes += 1
