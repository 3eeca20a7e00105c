"""Work that has been described but not done, so that it runs in one pass and within a budget."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from sparsel.api.tensor import Tensor, build, source_of
from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries
from sparsel.entries.transforms import Index
from sparsel.formats import files
from sparsel.formats.base import Written
from sparsel.formats.files import Destination, StrPath
from sparsel.model.dtypes import PATTERN, ValueType
from sparsel.model.errors import CastError, UsageError
from sparsel.model.units import listed
from sparsel.pipeline.conversion import Source, Target, convert
from sparsel.runtime.job import Job

# Opens a source. Text is parsed straight to the value type, if one is asked for.
Opener = Callable[[Job, ValueType | None], Source]


class Plan:
    """A tensor that has not been read yet. Make one with `scan`; `write` or `build` runs it.

    Those two take the keywords of `Tensor.convert`.
    """

    def __init__(self, opener: Opener, on_disk: bool) -> None:
        self._open = opener
        self._on_disk = on_disk  # Only then can a cluster's workers reach it.

    def permute(self, dimensions: Iterable[int]) -> "Plan":
        dimensions = tuple(dimensions)
        return self._then(lambda entries: transforms.permute(entries, dimensions))

    def reshape(self, shape: Iterable[int], *, order: str = "C") -> "Plan":
        shape = tuple(shape)
        return self._then(lambda entries: transforms.reshape(entries, shape, order))

    def unfold(self, dimension: int, *, order: str = "C") -> "Plan":
        return self._then(lambda entries: transforms.unfold(entries, dimension, order))

    def slice(self, indices: Index | Sequence[Index]) -> "Plan":
        def opener(job: Job, dtype: ValueType | None) -> Source:
            try:
                source = self._open(job, dtype)
            except CastError as error:
                if error.line:
                    error.hint = (
                        "text is cast as it is read, before the slice is taken; if the slice "
                        "leaves this entry out, slice without --dtype and convert the result"
                    )
                raise
            return source.changed(transforms.select(source.entries, indices))

        return Plan(opener, self._on_disk)

    def _then(self, change: Callable[[Entries], Entries]) -> "Plan":
        def opener(job: Job, dtype: ValueType | None) -> Source:
            source = self._open(job, dtype)
            return source.changed(change(source.entries))

        return Plan(opener, self._on_disk)

    def build(self, encoding: str | Encoding | None = None, **options: Any) -> Tensor:
        """Run the plan, and hold the result in memory."""
        target = Target.checked(encoding, **options)
        return build(lambda job: self._open(job, target.dtype), target)

    def measure(self, encoding: str | Encoding | None = None, **options: Any) -> Layout:
        """Run the plan as far as counting: return the layout, or raise what `build` would."""
        target = Target.checked(encoding, **options)
        with Job() as job:
            return convert(self._open(job, target.dtype), target, job).layout

    def write(
        self, path: StrPath, format: str | None = None, *, symmetry: str = "general", **options: Any
    ) -> Written:
        """Run the plan into a file. Text, spl and raw are written in pieces, never held whole."""
        destination, target = Destination.checked(path, format, symmetry), Target.checked(**options)
        return files.write(
            lambda job: self._open(job, target.dtype), destination, target, self._on_disk
        )


def scan(
    path: StrPath,
    *,
    format: str | None = None,
    index_base: int | None = None,
    shape: Sequence[int] | None = None,
) -> Plan:
    """Start a plan from a file, or from `-`. `shape` is for files that do not state theirs."""
    options, name = files.reading_options(format, index_base, shape), os.fspath(path)
    return Plan(
        lambda job, dtype: files.read_source(name, options._replace(dtype=dtype), job), on_disk=True
    )


def read(
    path: StrPath,
    encoding: str | Encoding | None = None,
    *,
    format: str | None = None,
    index_base: int | None = None,
    shape: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """Read a file of any format. With no encoding, a stored one is kept, and text becomes `coo`."""
    return scan(path, format=format, index_base=index_base, shape=shape).build(encoding, **options)


def as_plan(source: Plan | Tensor | StrPath) -> Plan:
    if isinstance(source, Tensor):
        return Plan(lambda job, _: source_of(source, job), on_disk=False)
    if isinstance(source, Plan):
        return source
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"expected a tensor, a plan or a path, not {type(source).__name__}")
    return scan(source)


def merged(plan: Plan, duplicates: str, dtype: Any = None) -> Plan:
    """The plan with its duplicates merged by this rule, in the job that goes on to use it."""
    target = Target.checked("coo", duplicates=duplicates, dtype=dtype)

    def opener(job: Job, _: ValueType | None) -> Source:
        source = plan._open(job, target.dtype)
        result = convert(source, target, job)
        changed = source.changed(result.entries(job))
        return changed._replace(encoding=result.layout.encoding, find_duplicates=None)

    return Plan(opener, plan._on_disk)


def open_source(
    source: Plan | Tensor | StrPath, job: Job, dtype: ValueType | None = None
) -> Source:
    return as_plan(source)._open(job, dtype)


@overload
def concat(
    inputs: Sequence[Tensor], dim: int = 0, encoding: str | Encoding | None = None, **options: Any
) -> Tensor: ...
@overload
def concat(inputs: Sequence[Plan], dim: int = 0) -> Plan: ...
def concat(
    inputs: Sequence[Tensor | Plan],
    dim: int = 0,
    encoding: str | Encoding | None = None,
    **options: Any,
) -> Tensor | Plan:
    """Join tensors along a dimension. Encodings and value types may differ. Plans give a plan."""
    inputs = list(inputs)
    plans = [as_plan(each) for each in inputs]
    in_memory = all(isinstance(each, Tensor) for each in inputs)
    may_splice = in_memory and encoding is None and not options

    def opener(job: Job, dtype: ValueType | None) -> Source:
        sources, paths = [], list[str | None]()
        for plan in plans:
            job.subject = None
            sources.append(plan._open(job, dtype))
            paths.append(job.subject)
        names = list(dict.fromkeys(filter(None, paths)))
        job.subject = listed(names) if names else None
        return _joined(sources, paths, dim, None if dtype is PATTERN else dtype, may_splice, job)

    plan = Plan(opener, all(plan._on_disk for plan in plans))
    if not in_memory and (encoding is not None or options):
        raise UsageError("give the encoding and options to the plan's build or write")
    return plan.build(encoding, **options) if in_memory else plan


def _joined(
    sources: list[Source],
    paths: list[str | None],
    dimension: int,
    dtype: ValueType | None,
    may_splice: bool,
    job: Job,
) -> Source:
    from sparsel.pipeline.shortcuts.splicing import splice

    entries = transforms.concat([source.entries for source in sources], dimension, dtype, paths)
    finders = [source.find_duplicates for source in sources if source.find_duplicates]
    return Source(
        entries,
        sources[0].encoding if all(source.encoding for source in sources) else None,
        splice([source.storage for source in sources if source.storage], dimension, job)
        if may_splice
        else None,
        tuple(
            line
            for comments in dict.fromkeys(source.comments for source in sources)
            for line in comments
        ),
        sources[0].format,
        lambda within, most: [error for find in finders for error in find(within, most)][:most],
    )
