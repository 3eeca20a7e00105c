"""Writing a file that is no tensor, such as a picture, with the care that tensors get."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sparsel.runtime.job import Job
from sparsel.streams.outputs import open_output


@contextmanager
def whole_file(path: str) -> Iterator[Callable[[bytes], None]]:
    """Refuse a bad target at once. Yield a call that takes all the bytes and puts them in place."""
    with Job() as job:
        file = open_output(path, job)

        def save(data: bytes) -> None:
            with file.blamed():
                file.write(data)
                file.finish()
                file.commit()

        yield save
