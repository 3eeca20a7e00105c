"""Merging duplicates now, by a rule, for a report that would otherwise sum them."""

from sparsel.model.shapes import Outline
from sparsel.pipeline.conversion import convert
from sparsel.pipeline.source import Source
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job
from sparsel.steps.base import Step


class Merge(Step):
    def __init__(self, target: Target) -> None:
        self.target = target._replace(encoding="coo")

    def outline(self, before: Outline) -> Outline:
        return self.target.expect(before)[0]

    def run(self, source: Source, job: Job) -> Source:
        merged = convert(source, self.target, job).entries(job)
        labelling = source.labelling_for(merged.shape, job)
        return source.changed(merged, labelling)._replace(find_duplicates=None)
