"""Reading a source from a file of any format, and writing a result to one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sparsel.entries.transforms import SYMMETRIES
from sparsel.formats import registry
from sparsel.formats.base import Header, Reading, Scanned, Writing, Written, stated_widths
from sparsel.model.errors import DataError, UsageError, blaming, choose
from sparsel.model.shapes import check_shape
from sparsel.model.units import format_shape
from sparsel.pipeline.conversion import Source, Target, convert
from sparsel.pipeline.result import Unassembled
from sparsel.runtime.job import Job
from sparsel.streams.inputs import open_input
from sparsel.streams.outputs import Output, is_stream, open_output

StrPath = str | os.PathLike[str]

# The formats that are read, and written, in pieces: on a cluster, or within any memory budget.
_PIECEWISE = (*registry.TEXT_ENTRY_MODULES, "spl", "raw")


def reading_options(
    format: str | None = None, index_base: int | None = None, shape: Any = None
) -> Reading:
    if index_base not in (None, 0, 1):
        raise UsageError(f"the index base is 0 or 1, not {index_base}")
    return Reading(
        format and registry.named(format).name,
        index_base,
        None if shape is None else check_shape(shape),
    )


@contextmanager
def scanned(path: str, options: Reading, job: Job) -> Iterator[Scanned]:
    with open_input(path, job) as file:
        job.subject = file.name
        format_ = registry.for_input(file, options.format)
        _check_for_cluster(format_, job)
        if job.cluster and file.path:
            job.cluster.check_shared(file.path)
        if (
            options.index_base is not None
            and format_.module_name not in registry.TEXT_ENTRY_MODULES
        ):
            job.warn(
                f"the {format_.name} format fixes its own index base, so --index-base is ignored",
                file.name,
            )
        header, load = format_.module.scan(file, options, job)
        if options.shape is not None and header.shape != options.shape:
            has = (
                f"rank {header.rank}"
                if header.shape is None
                else f"the shape {format_shape(header.shape)}"
            )
            raise DataError(
                f"the file has {has}, but --input-shape is {format_shape(options.shape)}",
                hint="leave the option out, or reshape the result",
            )

        def labelled() -> Source:
            source: Source = load()
            return source._replace(
                entries=source.entries.read_from(file.name),
                comments=header.comments,
                format=header.format,
            )

        yield Scanned(header._replace(compression=file.compression), labelled)


def read_header(path: StrPath, *, format: str | None = None, shape: Any = None) -> Header:
    """Return what a file says about itself, without reading its entries."""
    with Job() as job, scanned(os.fspath(path), reading_options(format, None, shape), job) as found:
        return found.header


def read_source(path: str, options: Reading, job: Job) -> Source:
    with scanned(path, options, job) as found:
        return found.load()


def _check_for_cluster(format_: registry.Format, job: Job) -> None:
    if job.cluster and format_.module_name not in _PIECEWISE:
        raise UsageError(
            f"the {format_.name} format cannot be split among workers, "
            "so it cannot be used with --scheduler",
            hint="mtx, tns, spl and raw can",
        )


class Destination(NamedTuple):
    """Where and how a result is to be written."""

    path: str
    format: registry.Format | None  # None, for a pipe or device, is the input's.
    is_named: bool
    symmetry: str

    @classmethod
    def checked(
        cls, path: StrPath, format: str | None = None, symmetry: str = "general"
    ) -> "Destination":
        path, symmetry = os.fspath(path), choose("symmetry", symmetry, SYMMETRIES)
        found = registry.for_output(path, format)
        if found is None and not is_stream(path):
            raise registry.unknown_output(path)
        if symmetry != "general" and (found is None or found.module_name != "mtx"):
            raise UsageError(
                "only Matrix Market is written with --symmetry",
                hint="write a .mtx file, or pass --to mtx",
            )
        return cls(path, found, format is not None, symmetry)

    @property
    def shared_folder(self) -> str:
        """The folder that a cluster's workers must be able to write to."""
        return os.getcwd() if is_stream(self.path) else os.path.dirname(os.path.realpath(self.path))

    def open(self, job: Job) -> Output:
        if self.format:
            _check_for_cluster(self.format, job)
        return open_output(
            self.path, job, is_folder=self.format is not None and self.format.name == "raw"
        )

    def draft(
        self, source: Source, target: Target, output: Output, job: Job, release: bool = True
    ) -> Written:
        """Convert and write. The target file stays as it was until the output is committed."""
        format_ = self._format_for(source)
        if target.encoding is None and hasattr(format_.module, "default_encoding"):
            with blaming(output.name):
                target = target._replace(encoding=format_.module.default_encoding(source))
        result = convert(source, target, job, release)
        with blaming(output.name), output.blamed():
            is_pasted = isinstance(target.encoding, str) and "<{" in target.encoding.replace(
                " ", ""
            )
            options = Writing(
                format_.name, source.comments, self.symmetry, stated_widths(target), is_pasted
            )
            contents = format_.module.write(result, output, options, job)
            output.finish()
        if isinstance(result, Unassembled):  # One job may write many.
            result.sorted.discard(job)
        return Written.of(result.layout, contents)

    def _format_for(self, source: Source) -> registry.Format:
        origin = registry.FORMATS.get(source.format or "")
        if origin and not (origin.writes and origin.module_name in registry.TEXT_ENTRY_MODULES):
            origin = None
        if self.format is None:
            if origin is None:
                raise registry.unknown_output(self.path)
            return registry.FORMATS["mtx"] if origin.module_name == "mtx" else origin
        keeps_dialect = (
            not self.is_named and origin and self.format.name == origin.module_name == "tns"
        )
        return origin if keeps_dialect and origin else self.format


def write(
    open_source: Callable[[Job], Source],
    destination: Destination,
    target: Target,
    distributable: bool,
) -> Written:
    with Job(destination.shared_folder if distributable else None) as job:
        output = destination.open(job)  # First, so that a bad target costs no reading.
        layout = destination.draft(open_source(job), target, output, job)
        with output.blamed():
            output.commit()
        return layout
