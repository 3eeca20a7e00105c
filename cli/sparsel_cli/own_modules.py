"""Finds our own modules by their names, in a third of the time that the general search takes.

A command loads over a hundred. Whatever is not a plain source file is left to that search.
"""

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader


@cache
def _files_in(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:  # Part of an archive, perhaps.
        return frozenset()


class _Finder:
    def find_spec(self, name: str, folders: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if not (folders and name.startswith(("sparsel.", "sparsel_cli."))):
            return None
        file = f"{name.rpartition('.')[2]}.py"
        if file not in _files_in(folders[0]):
            return None
        path = f"{folders[0]}/{file}"
        spec = ModuleSpec(name, SourceFileLoader(name, path), origin=path)
        spec.has_location = True
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
