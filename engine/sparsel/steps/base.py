"""A step of a plan: a change to a tensor, as data, with a shape rule and an effect on entries."""

from sparsel.entries.chunks import Entries
from sparsel.model.shapes import Outline
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job


class Step:
    """A subclass keeps its arguments as attributes, and defines `apply`.

    One that must look at the entries first defines `run` and `outline` instead.
    """

    selects = False  # It may leave entries out.
    suits_cluster = True

    def apply(self, entries: Entries) -> Entries:
        """Extend the entries' recipes, so that any chain of such steps costs one pass."""
        raise NotImplementedError

    def prepare(self, job: Job) -> None:
        """Claim whatever else the step needs, so that its lack costs no reading."""

    def run(self, source: Source, job: Job) -> Source:
        return source.changed(self.apply(source.entries))

    def rank(self, rank: int) -> int:
        """The result's rank, for when the sizes are not known yet. Refuses one that cannot work."""
        return rank

    def outline(self, before: Outline) -> Outline:
        """The shape rule is the step's effect on no entries, so the two cannot disagree."""
        if before.shape is None:
            return before._replace(rank=self.rank(before.rank))
        return self.apply(Entries(before.shape, before.dtype, ())).outline

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"
