"""Our `NamedTuple` behaves as the standard one does."""

import copy
import inspect
import pickle
import typing

import pytest

from sparsel.model import tuples


class Ours(tuples.NamedTuple):
    """A point."""

    x: int
    y: str = "y"

    @property
    def doubled(self):
        return 2 * self.x


class Standard(typing.NamedTuple):
    """A point."""

    x: int
    y: str = "y"

    @property
    def doubled(self):
        return 2 * self.x


@pytest.mark.parametrize(
    "ask",
    [
        lambda kind: (kind(1), kind(y="b", x=2), kind._make([3, "c"]), kind(1)._replace(y="z")),
        lambda kind: (kind._fields, kind._field_defaults, kind.__match_args__, kind.__doc__),
        lambda kind: (kind(4).x, kind(4).y, kind(4).doubled, kind(4)._asdict(), hash(kind(4))),
        lambda kind: (repr(kind(4)).removeprefix(kind.__name__), hasattr(kind(4), "__dict__")),
        lambda kind: (inspect.signature(kind), typing.get_type_hints(kind)),
        lambda kind: [type(copy.deepcopy(kind(4))) is kind, copy.copy(kind(4))],
        lambda kind: [
            repr(pickle.loads(pickle.dumps(kind(4), p))) == repr(kind(4)) for p in (0, 5)
        ],
    ],
)
def test_the_answers_are_the_standard_ones(ask):
    assert ask(Ours) == ask(Standard)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Ours(),
        lambda: Ours(1, "b", 3),
        lambda: Ours(1, z=3),
        lambda: Ours._make([1]),
        lambda: Ours(1)._replace(z=3),
        lambda: setattr(Ours(1), "x", 2),
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises((TypeError, ValueError, AttributeError)):
        misuse()
