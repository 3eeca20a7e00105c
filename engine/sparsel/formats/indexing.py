"""The options that make written indices signed or count from 1, and the formats that take them."""

from collections.abc import Callable

from sparsel.encodings.encoding import PACKED_WIDTHS
from sparsel.encodings.filing import Filing
from sparsel.formats.file_format import FileFormat
from sparsel.formats.registry import FORMATS
from sparsel.model.errors import UsageError
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import listed
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job


class Indexing(NamedTuple):
    is_signed: bool = False
    base: int | None = None  # None leaves it to the format.

    @classmethod
    def checked(cls, signed: bool, output_base: int | None) -> "Indexing":
        if output_base not in (None, 0, 1):
            raise UsageError(f"the output base is 0 or 1, not {output_base!r}")
        return cls(bool(signed), None if output_base is None else int(output_base))

    def check(self, format_: FileFormat, crd_width: int | None = None) -> None:
        if self.is_signed:
            _require("--signed", format_, lambda each: each.takes_signed)
        if self.base is not None:
            _require("--output-base", format_, lambda each: each.output_base is not None)
        if crd_width in PACKED_WIDTHS and format_.takes_signed and self != Indexing():
            raise UsageError(
                f"{crd_width}-bit coordinates are packed, so they are not written with "
                f"{'--signed' if self.is_signed else '--output-base'}",
                hint="leave that out, or pass --crd-width 8 or more",
            )

    def filing(
        self, result: Result, format_: FileFormat, stated: tuple[int | None, int | None], job: Job
    ) -> Filing:
        self.check(format_, result.layout.encoding.crd_width)
        base = (format_.output_base or 0) if self.base is None else self.base
        if not (format_.takes_signed and (self.is_signed or base)):
            return Filing(result.layout, False, base)
        from sparsel.pipeline.signing import signed_filing

        return signed_filing(result, base, stated, job)


def _require(option: str, format_: FileFormat, takes: Callable[[FileFormat], bool]) -> None:
    if not takes(format_):
        others = [each.name for each in FORMATS.values() if takes(each)]
        raise UsageError(
            f"the {format_.name} format is not written with {option}",
            hint=f"only {listed(others, most=len(others))} take it",
        )
