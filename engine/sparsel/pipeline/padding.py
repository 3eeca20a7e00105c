"""A padded or sliced level is sorted, counted and assembled as a compressed one, then padded."""

import os
from collections.abc import Sequence

from sparsel.encodings.encoding import Encoding, node_spans
from sparsel.encodings.layout import Layout, count_nodes, stored_type, with_default_widths
from sparsel.encodings.padding import padded_level, stated_slots, unpadded, with_slots
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries
from sparsel.entries.storage import MappedStorage, Storage
from sparsel.model.errors import EncodingError
from sparsel.model.units import counted, format_bytes
from sparsel.pipeline.assembly import explodes, fit_widths, plan_layout
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result, Unassembled, Windowed
from sparsel.pipeline.slot_counting import Fibre, FibreSurvey, survey_fibres
from sparsel.pipeline.slot_filling import Stretch, count_slices, empty_storage, fill_slots
from sparsel.pipeline.sorting import Sorted, sort
from sparsel.pipeline.windows import ArrayTask
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf


class Padded:
    """A result whose pieces are sorted for the encoding `unpadded`.

    `widen` says whether the widths of positions and of coordinates may grow, and `inherited` the
    same of K.
    """

    is_strict = True

    def __init__(
        self,
        sorted_: Sorted,
        encoding: Encoding,
        job: Job,
        widen: tuple[bool, bool],
        inherited: bool,
        lists_fill: bool,
    ) -> None:
        self.sorted, self._lists_fill = sorted_, lists_fill
        self._source: Storage | None = None
        self._sorts = [sorted_]
        self._stretches: list[Stretch] = []
        (depth, level), stated = padded_level(encoding), stated_slots(encoding)
        survey = survey_fibres(
            sorted_, depth - level.shared, None if inherited else stated, _watched(encoding), job
        )
        if survey.offender:
            raise _too_long(survey.offender, survey.longest, encoding, sorted_)
        if not level.slice_height:
            encoding = with_slots(encoding, max(survey.longest, stated or 0))
        # One slice is enough to rule out some sliced levels, and the rest need their parents.
        self.layout = self._sized(encoding, survey, survey.longest * level.slice_height, None)
        if level.slice_height:
            self._stretches = count_slices(self._assembled(job), encoding, job)
        slots = sum(each.slots.stop - each.slots.start for each in self._stretches)
        self.layout = self._sized(encoding, survey, slots, widen)

    def _sized(
        self, encoding: Encoding, survey: FibreSurvey, slots: int, widen: tuple[bool, bool] | None
    ) -> Layout:
        sorted_, (depth, level) = self.sorted, padded_level(encoding)
        opened = [
            sum(sorted_.opened(span)) if at < depth and not above.traits.fills else slots
            for at, (above, span) in enumerate(
                zip(encoding.levels, node_spans(encoding), strict=True)
            )
        ]
        nodes = count_nodes(encoding, sorted_.shape, opened)
        if widen:
            moved = {depth - level.shared: depth}
            greatest = [(moved.get(at, at), end) for at, end in survey.greatest]
            encoding = fit_widths(encoding, nodes, greatest, *widen)
        dtype = stored_type(sorted_.keys.dtype, encoding)
        layout = Layout(
            sorted_.shape, dtype, with_default_widths(encoding, sorted_.shape, nodes), nodes
        )
        if explodes(layout, sorted_.length):
            raise _too_large(layout, survey.longest, sorted_.length, is_least=not widen)
        return layout

    def _assembled(self, job: Job) -> Storage:
        """The compressed arrays: in memory if there is room, or else where workers find them."""
        if self._source is None:
            result = Unassembled(self.sorted, plan_layout(self.sorted, job), lists_fill=False)
            in_memory = not job.cluster and job.has_room(result.layout.nbytes)
            self._source = (self._in_memory if in_memory else self._in_file)(result, job)
        return self._source

    def _in_memory(self, result: Unassembled, job: Job) -> Storage:
        storage, rooms = empty_storage(result.layout, job)
        list(job.map(lambda task, scratch: task.fill(rooms, scratch), result.array_tasks(job)))
        return storage

    def _in_file(self, result: Unassembled, job: Job) -> Storage:
        path = os.path.join(job.store.folder(), f"{self.sorted.shelf}.{new_shelf()}")
        places, size = {}, 0
        for spec in result.layout.arrays:
            places[spec.name], size = (path, size), (size + spec.nbytes + 63) & -64
        with job.store.blamed():
            reserve(path, size)
            place_arrays(result, places, job)
        return MappedStorage(result.layout, places, strict=True)

    def discard(self, job: Job) -> None:
        self._source = None
        for each in self._sorts:
            each.discard(job)

    def relabelled(self, layout: Layout) -> "Padded":
        other = object.__new__(Padded)
        vars(other).update(vars(self), layout=layout)
        return other

    def entries(self, job: Job) -> Entries:
        encoding = self.layout.encoding
        if self._lists_fill and encoding.zeros_are_fill:
            # Workers are sent the arrays themselves.
            storage = self.storage(job) if job.cluster else self.paged(job)
            return transforms.with_zeros(storage.entries(job), "keep")
        if not padded_level(encoding)[1].shared:
            return self.sorted.entries()
        in_order = sort(self.sorted.entries(), unpadded(encoding, in_order=True), job)
        self._sorts.append(in_order)
        return in_order.entries()

    def _filled(self, job: Job) -> Result:
        if not self.layout.nbytes:  # However many parents there are.
            return Windowed(self.layout, [])
        return fill_slots(self._assembled(job), self.layout, self._stretches, job)

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        return self._filled(job).array_tasks(job)

    def storage(self, job: Job) -> Storage:
        job.afford(self.layout.nbytes, "the whole tensor", alone=True)
        return self._filled(job).storage(job)

    def paged(self, job: Job) -> Storage:
        return self._filled(job).paged(job)


def _watched(encoding: Encoding) -> list[int]:
    """The sorted levels whose coordinates might not fit."""
    levels = unpadded(encoding).levels if encoding.crd_width else ()
    return [depth for depth, level in enumerate(levels) if level.traits.has_coordinates]


def _too_long(fibre: Fibre, longest: int, encoding: Encoding, sorted_: Sorted) -> EncodingError:
    where = [":"] * encoding.rank
    known = dict(zip((level.axis for level in sorted_.encoding.levels), fibre.parent, strict=False))
    for axis, coordinate in known.items():
        dimension, operator, block = axis
        if not operator:
            where[dimension] = str(coordinate)
        elif operator == "floordiv":
            start, place = coordinate * block, known.get(axis._replace(operator="mod"))
            where[dimension] = f"{start}:{start + block}" if place is None else str(start + place)
        elif axis._replace(operator="floordiv") not in known:
            where[dimension] = f"{coordinate}::{block}"
    depth, level = padded_level(encoding)
    return EncodingError(
        f"the parent at ({', '.join(where)}) needs {counted(fibre.children, 'slot')}, "
        f"but level {depth} ({level}) has {level.slots:,}",
        hint=f"coordinates count from 0; make K {longest} or more, or leave it out",
    )


def _too_large(layout: Layout, longest: int, entries: int, is_least: bool) -> EncodingError:
    depth, level = padded_level(layout.encoding)
    least = "at least " if is_least and level.slice_height else ""
    hint = "-e sell:32 pads each row only to the longest near it"
    if level.slice_height or level.shared or level.slots > longest:
        hint = "make that level compressed"
    return EncodingError(
        f"level {depth} ({level}) is too large to allocate: "
        f"with {counted(layout.parents(depth), 'parent')}, "
        f"of which the longest needs {counted(longest, 'slot')}, "
        f"it would hold {least}{layout.nodes[depth]:,} slots for {counted(entries, 'entry')}, "
        f"and the tensor would need {least}{format_bytes(layout.nbytes)}",
        hint=f"{hint}; sparsel advise lists the bytes under each encoding",
    )
