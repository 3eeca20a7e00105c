"""Every format, and how a file's format is recognised. A module is loaded only when it is used."""

import re
from importlib import import_module
from typing import Any, NamedTuple

from sparsel.model.errors import DataError, UsageError, choose
from sparsel.streams.compression import split_compression
from sparsel.streams.inputs import Input


class Format(NamedTuple):
    name: str
    module_name: str
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None  # A pattern for how its files start.
    reads: bool = True
    writes: bool = True

    @property
    def module(self) -> Any:
        return import_module(f"sparsel.formats.{_HOMES[self.module_name]}")


_START = rb"(?i)(?:\xef\xbb\xbf)?\s*"
_AFTER_COMMENTS = _START + rb"(?:(?:[#%;]|//)[^\n]*+\s*+)*?"
_TOOLBOX_WORD = rb"(?:sptensor|ktensor|tensor|matrix)(?:[ \t,;]+indices-[-\w]*)?[ \t,;]*\r?\n"
_TNS_HEADER = _AFTER_COMMENTS + rb"(?:[#;] *extended FROSTT|" + _TOOLBOX_WORD + rb")"
_RB_HEADER = rb"(?i)[^\n]*\n\s*+\d[ \t\d]*+\r?\n\s*+[rcip][urshz][ae][ \t]+\d"
_RB_CODES = tuple(
    f".{field}{symmetry}{form}" for field in "rcip" for symmetry in "urshz" for form in "ae"
)

FORMATS = {
    entry.name: entry
    for entry in (
        Format("mtx", "mtx", (".mtx", ".mm", ".ttx"), _AFTER_COMMENTS + rb"\"?%+ ?MatrixMarket"),
        Format("mtx-array", "mtx"),
        Format("rb", "rb", (".rb", ".hb", *_RB_CODES), _RB_HEADER, writes=False),
        Format("tns", "tns", (".tns",), _TNS_HEADER),
        Format("tns-mlir", "tns"),
        Format("tns-parti", "tns"),
        Format("tns-comet", "tns"),
        Format("sptensor", "tns"),
        Format("ttb-dense", "tns", writes=False),
        Format("edges", "edges"),
        Format("spl", "spl", (".spl",), rb"(?s)PK\x03\x04.{26}sparsel\.json"),
        Format("raw", "raw", (".raw",)),
        Format("json", "json", (".json",), _START + rb"\{\s*\""),
        Format("binsparse", "binsparse", (".h5", ".hdf5", ".bsp.npz"), rb"\x89HDF\r\n"),
        Format("binsparse-finch", "binsparse"),
        Format("npz", "npz", (".npz",), rb"PK\x03\x04"),
        Format("npz-pydata", "pydata"),
        Format("npy", "npy", (".npy",), rb"\x93NUMPY"),
        Format("splatt", "splatt", (".bin",)),
        Format("smtx", "smtx", (".smtx",)),
        Format("mlir", "mlir", (".mlir",), reads=False),
        Format("mlir-print", "mlir_print", reads=False),
    )
}
_HOMES = {
    "mtx": "text.mtx",
    "tns": "text.tns",
    "edges": "text.edges",
    "rb": "lists.rb",
    "smtx": "lists.smtx",
    "spl": "stored.spl",
    "raw": "stored.raw",
    "json": "stored.json",
    "npy": "arrays.npy",
    "npz": "arrays.npz",
    "pydata": "arrays.pydata",
    "binsparse": "arrays.binsparse",
    "splatt": "arrays.splatt",
    "mlir": "mlir.source",
    "mlir_print": "mlir.printed",
}
TEXT_ENTRY_MODULES = ("mtx", "tns", "edges")


def named(name: str) -> Format:
    return FORMATS[choose("format", name, FORMATS)]


def by_suffix(name: str) -> Format | None:
    stem = split_compression(name.rstrip("/"))[0].lower()
    return next((entry for entry in FORMATS.values() if stem.endswith(entry.suffixes)), None)


def for_input(file: Input, name: str | None) -> Format:
    """The format that is named, or else the one of the leading signature, or else of the suffix."""
    _refuse_wrappers(file)
    suffixed = by_suffix(file.name)
    signed = (
        entry
        for entry in FORMATS.values()
        if entry.signature and re.match(entry.signature, file.head)
    )
    found = named(name) if name else FORMATS["raw"] if file.is_folder else next(signed, suffixed)
    if not name and found is FORMATS["npz"] and suffixed is FORMATS["spl"]:
        found = suffixed  # Both are ZIP archives, and a .spl's members may have been reordered.
    if found is None and file.path is None:
        found = FORMATS["tns"]  # A pipe has no suffix, and plain FROSTT no signature.
    if found is None:
        readable = ", ".join(entry.name for entry in FORMATS.values() if entry.reads)
        raise DataError(
            "cannot tell the format from the contents or the suffix",
            hint=f"pass --from with one of {readable}",
        )
    if not found.reads:
        raise UsageError(f"the {found.name} format can be written but not read")
    return found


def _refuse_wrappers(file: Input) -> None:
    if file.head[257:262] == b"ustar":
        raise DataError(
            "this is a tar archive, not a tensor",
            hint="unpack it with tar -xf, and name the file inside",
        )
    if file.head.lower().lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<!doctype", b"<html")):
        raise DataError(
            "this is an HTML page, not a tensor",
            hint="the download may have failed; fetch it again",
        )
    if file.head.startswith(b"version https://git-lfs"):
        raise DataError(
            "this is a Git LFS pointer, not a tensor", hint="fetch the file with git lfs pull"
        )


def for_output(path: str, name: str | None) -> Format | None:
    """The format that is named, or else the one of the suffix."""
    found = named(name) if name else FORMATS["raw"] if path.endswith("/") else by_suffix(path)
    if found and not found.writes:
        raise UsageError(
            f"the {found.name} format can be read but not written",
            hint="mtx holds the same matrices",
        )
    return found


def unknown_output(path: str) -> UsageError:
    writable = ", ".join(entry.name for entry in FORMATS.values() if entry.writes)
    return UsageError(
        "cannot tell which format to write",
        path=path,
        hint=f"use a known suffix, or pass --to with one of {writable}",
    )
