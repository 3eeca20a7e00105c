"""sparsel split"""

import os
from typing import Annotated

import sparsel
from sparsel import UsageError
from sparsel.frontend import MAX_PARTS, part_path
from sparsel_cli.delivery import check_writing, maps_series, summarise, warn_of_no_labels
from sparsel_cli.journal import journal
from sparsel_cli.naming import named_after
from sparsel_cli.options import (
    Dimension,
    Input,
    Json,
    Maps,
    OutputBase,
    OutputFormat,
    Quiet,
    Reading,
    Resources,
    Result,
    Signed,
    VerbatimLabels,
    Writing,
    dimension_of,
    option,
)
from sparsel_cli.task import Task


def command(
    path: Input,
    dim: Dimension,
    output: Annotated[
        str,
        option(
            "--output",
            "-o",
            value="PATTERN",
            help="The parts' names, with {index} or {index:03} for their number, from 0, "
            "and {stem} for the input's name.",
        ),
    ],
    reading: Reading,
    result: Result,
    resources: Resources,
    parts: Annotated[
        int | None, option(value="N", help="Make N parts with equal numbers of slices.", least=1)
    ] = None,
    max_entries: Annotated[
        int | None, option(value="N", help="Make parts of at most N entries each.", least=1)
    ] = None,
    to_format: OutputFormat = None,
    signed: Signed = False,
    output_base: OutputBase = None,
    verbatim_labels: VerbatimLabels = False,
    maps: Maps = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """Cut a tensor into parts that concat joins again.

    Examples:
      sparsel split visits.tns --dim 0 --parts 3 -o 'part-{index}.spl'
      sparsel split cells.mtx.gz --dim 1 --max-entries 2000000000 \\
          -o 'parts/{index:03}.mtx.gz'
    """
    if (parts is None) == (max_entries is None):
        raise UsageError("split needs either --parts or --max-entries, and not both")
    if part_path(output, 0) == output:
        raise UsageError(
            "the output must hold {index}, to tell the parts apart",
            hint="for example -o 'part-{index}.spl'",
        )
    output, maps = named_after(path, output), maps and named_after(path, maps)
    writing = Writing(
        output,
        to_format,
        signed=signed,
        output_base=output_base,
        maps=maps,
        quiet=quiet,
        as_json=as_json,
    )
    check_writing(writing)
    plan, keywords, permutation = reading.scan(path), result.keywords(), result.permutation()

    def split() -> None:
        written = sparsel.split(
            plan,
            dimension_of(dim),
            output,
            parts=parts,
            max_entries=max_entries,
            permute=permutation,
            format=to_format,
            signed=signed,
            output_base=output_base,
            verbatim_labels=verbatim_labels,
            maps=maps,
            **keywords,
        )
        if maps and not written[-1].layout.label_files:
            warn_of_no_labels(maps)
        for part in written:
            journal().written.append(part.path)
            labels = {"path": part.path, "start": part.start, "stop": part.stop}
            summarise(part.layout, part.path, writing, labels)

    series = maps_series([maps] if maps else [], ["labels"])
    if maps and part_path(maps, 0) != maps:
        series = [(_fixed_folder(maps), maps)]
    shared = [folder for folder, _ in series]
    if parts is None:  # Only the data tells how many parts there are, so any name may be taken.
        folder = _fixed_folder(output)
        series.append((folder, output))
        return Task(
            split, resources, [path], [folder, *shared], quiet, is_resumable=False, series=series
        )
    names = [part_path(output, index) for index in range(min(parts, MAX_PARTS))]
    return Task(split, resources, [path], names + shared, quiet, series=series)


def _fixed_folder(pattern: str) -> str:
    """The one that holds all that a pattern with {index} can name."""
    return os.path.dirname(pattern.partition("{index")[0]) or "."
