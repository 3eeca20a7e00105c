"""Names that load on first use. A module lists them once, in the stub that type checkers read."""

import os
from importlib import import_module
from typing import Any


class LazyNames:
    """Reads the stub's lines of the form `from HOME import NAME as NAME`."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        with open(f"{os.path.splitext(namespace['__file__'])[0]}.pyi", "rb") as stub:
            imports = [line.decode().split() for line in stub if line.startswith(b"from ")]
        self.homes = {name: home for _, home, _, name, _, _ in imports}

    def load(self, name: str) -> object:
        if name not in self.homes:
            module = self._namespace["__name__"]
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        self._namespace[name] = getattr(import_module(self.homes[name]), name)
        return self._namespace[name]
