"""The compiled code of all our modules in one file, which the build writes by running this one.

A command loads over a hundred of them, and finding and opening two files for each takes a seventh
of a small job's time. Code is used only if the source is still what it was compiled from.
"""

import _imp
import marshal
import mmap
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from types import CodeType

_NAME = "modules.bundle"
_INDEX_START = len(MAGIC_NUMBER) + 4

# A module's file under the folder that holds its package, the length and hash of its source, and
# how far before the end of the bundle its code starts.
_Entry = tuple[str, int, bytes, int]


class _Loader(SourceFileLoader):
    compiled: memoryview

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = marshal.loads(self.compiled)
        # For tracebacks, as importlib does for any .pyc that has moved.
        _imp._fix_co_filename(code, self.path)  # type: ignore[attr-defined]
        return code


class _Finder:
    def __init__(self, path: str, bundle: memoryview, roots: dict[str, str]) -> None:
        self._path, self._bundle, self._roots = path, bundle, roots
        self._index: dict[str, _Entry] = marshal.loads(bundle[_INDEX_START:])

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._index:
            return None
        file, length, hash_, distance = self._index[name]
        path = f"{self._roots[name.partition('.')[0]]}/{file}"
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                source = os.read(descriptor, length + 1)
            finally:
                os.close(descriptor)
        except OSError:
            return None
        if source_hash(source) != hash_:
            return None
        loader = _Loader(name, path)
        loader.compiled = self._bundle[-distance:]
        spec = ModuleSpec(name, loader, origin=path)
        spec.has_location, spec.cached = True, self._path
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(path)]
        return spec


def install() -> None:
    """Nothing changes if the bundle is missing, or was built by another version of Python."""
    import sparsel

    homes = {"sparsel": sparsel.__file__, "sparsel_cli": __file__}
    roots = {name: os.path.dirname(os.path.dirname(home)) for name, home in homes.items()}
    for folder in sparsel.__path__:
        with suppress(OSError, ValueError), open(f"{folder}/{_NAME}", "rb") as file:
            bundle = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            if bundle[:_INDEX_START] == MAGIC_NUMBER + len(bundle).to_bytes(4):
                sys.meta_path.insert(0, _Finder(file.name, bundle, roots))
            return


def write(roots: Sequence[str], folder: str) -> None:
    from pathlib import Path

    index: dict[str, _Entry] = {}
    codes, distance = [], 0
    for root in roots:
        for path in sorted(Path(root).rglob("*.py")):
            file, source = path.relative_to(root).as_posix(), path.read_bytes()
            codes.append(marshal.dumps(compile(source, file, "exec", optimize=0)))
            distance += len(codes[-1])
            name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            index[name] = (file, len(source), source_hash(source), distance)
    body = b"".join([marshal.dumps(index), *reversed(codes)])
    Path(folder, _NAME).write_bytes(MAGIC_NUMBER + (_INDEX_START + len(body)).to_bytes(4) + body)


if __name__ == "__main__":
    write(sys.argv[1:], ".")
