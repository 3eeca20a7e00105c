"""The exceptions and the warning that sparsel raises."""

import sys
import warnings
from collections.abc import Iterable

_INNER_MODULES = ("sparsel", "contextlib")


class SparselError(Exception):
    """Something went wrong. `path`, `line` and `column` say where, when a file is to blame.

    `text` is the offending line, and `hint` says what to do about it.
    """

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        path: str | None = None,
        line: int | None = None,
        column: int | None = None,
        text: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.path = path
        self.line = line
        self.column = column
        self.text = text

    @property
    def location(self) -> str:
        """`file:line:column`, as far as each is known."""
        parts = (self.path, self.line, self.column)
        return ":".join(str(part) for part in parts if part is not None)

    def __str__(self) -> str:
        text = f"{self.location}: {self.message}" if self.location else self.message
        return f"{text} ({self.hint})" if self.hint else text


class UsageError(SparselError, ValueError):
    """An argument makes no sense, whatever the data."""


class DataError(SparselError, ValueError):
    """A file or array is malformed, or the data does not allow what was asked."""


class EncodingError(DataError):
    """The tensor does not fit the encoding."""


class CastError(DataError):
    """A value does not fit the type that was asked for."""


class ResourceError(SparselError):
    """A file, the disk, memory, a cluster or an optional package is not there to be used."""


class SparselWarning(UserWarning):
    """The result is well defined, but may not be what was meant. `path` is the file concerned."""

    def __init__(self, message: str = "", path: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


def warn_caller(warning: SparselWarning) -> None:
    """Warn at the line that called sparsel, which is the one that the user can change."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _INNER_MODULES:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


class blaming:
    """Name this file in any error that names none."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, SparselError):
            error.path = error.path or self._path


def unknown_name(what: str, name: str, known: Iterable[str]) -> UsageError:
    """Return the error for a mistyped name, which suggests the nearest real one."""
    from difflib import get_close_matches

    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    listing = f"choose from {', '.join(names)}"
    hint = f"did you mean {nearest[0]}? Otherwise {listing}" if nearest else listing
    return UsageError(f"unknown {what} {quote(name)}", hint=hint)


def choose(what: str, name: str, known: Iterable[str]) -> str:
    """Return `name` in lower case, if it is one of the `known` ones."""
    if not isinstance(name, str) or name.lower() not in known:
        raise unknown_name(what, str(name), known)
    return name.lower()


def missing_extra(package: str, extra: str, purpose: str) -> ResourceError:
    return ResourceError(
        f"{purpose} needs {package}, which is not installed",
        hint=f"run pip install '.[{extra}]' in sparsel's source folder to add sparsel[{extra}], "
        f"or pip install '{package}'",
    )


def from_os_error(error: OSError, action: str, path: str | None) -> ResourceError:
    return ResourceError(f"cannot {action}: {error.strerror or error}", path=path)


def quote(text: str) -> str:
    """Quote a user's text in a message, shortened if it is long."""
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"
