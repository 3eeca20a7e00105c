"""Output that waits for its turn: a little in memory, and any more in a file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from sparsel import ResourceError
from sparsel.frontend import Store, new_shelf

_MOST_IN_MEMORY = 2**14  # Thousands of jobs may be waiting behind a slow one.
_CHUNK_BYTES = 2**18


class Held:
    """Keeps no file open, and can be sent to any process that sees the store's folder."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._path: str | None = None
        self._tail = bytearray()  # What follows the file's bytes.

    def write(self, data: bytes) -> None:
        self._tail += data
        if self._store and len(self._tail) > _MOST_IN_MEMORY:
            self.open().close()

    def open(self) -> BinaryIO:
        """The file, with all that has been written, for appending."""
        assert self._store is not None
        path = self._path or os.path.join(self._store.folder(), new_shelf())
        tail, self._tail = self._tail, bytearray()
        try:
            with open(path, "ab") as file:
                file.write(tail)
            self._path = path
            return open(path, "ab")
        except OSError as error:
            raise ResourceError(
                f"cannot hold back the output: {error.strerror}",
                path=os.path.dirname(self._store.folder()),
                hint="pass --tmp-dir with a folder that has room, and that any workers share",
            ) from None

    def getvalue(self) -> bytes:
        return b"".join(self.drain())

    def drain(self) -> Iterator[bytes]:
        """Yield the bytes, once."""
        if self._path:
            with open(self._path, "rb") as file:
                yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
            with suppress(OSError):
                os.unlink(self._path)
        yield bytes(self._tail)
