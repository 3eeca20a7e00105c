"""Picking one member of a file that holds several tensors."""

from collections.abc import Sequence

from sparsel.formats.base import Header, Member, Members, Reading
from sparsel.model.errors import DataError, UsageError, quote
from sparsel.model.units import counted, listed

_MOST_NAMED = 8
_SEE_ALL = "sparsel info --header lists them with their shapes"


class NoMemberPicked(DataError):
    """No member was named, and none stands for the file. `listing` is what it holds."""

    listing: Members

    def about(self, format_name: str, members: Sequence[Member]) -> "NoMemberPicked":
        self.listing = Members(format_name, tuple(members))
        return self


class NoMembers(UsageError):
    """A member was named, but the file is one tensor."""


def pick(format_name: str, members: Sequence[Member], options: Reading) -> Member:
    """The member that the options name, or else the only one."""
    wanted, names = options.member, [each.name for each in members]
    if wanted is None and len(members) == 1:
        return members[0]
    if wanted in names:
        return members[names.index(wanted)]
    if not members:
        raise NoMemberPicked("the file holds no tensors").about(format_name, members)
    holds = f"{counted(len(names), 'tensor')}: {listed([*map(_shown, names)], _MOST_NAMED)}"
    if wanted is None:
        hint = f"pick one with --member; {_SEE_ALL}"
        raise NoMemberPicked(f"the file holds {holds}", hint=hint).about(format_name, members)
    nearest = _nearest(wanted, names)
    raise DataError(
        f"there is no member {_shown(wanted)} among the file's {holds}",
        hint=f"did you mean {_shown(nearest)}? {_SEE_ALL}" if nearest else _SEE_ALL,
    )


def of_member(header: Header, name: str, members: Sequence[Member], options: Reading) -> Header:
    """The header of the member that was picked, with the others unless it was picked by name."""
    shown = (each for each in members if options.member is None or each.name == name)
    return header._replace(member=name, members=tuple(shown))


def _shown(name: str) -> str:
    """Checkpoints have long names that differ only at their ends."""
    return f"'{name}'" if len(name) <= 200 else quote(name)


def _nearest(wanted: str, names: Sequence[str]) -> str | None:
    from difflib import get_close_matches

    containing = [name for name in names if wanted in name]
    short = [name for name in containing or names if len(name) <= 200][:2000]  # It is quadratic.
    return next(iter(get_close_matches(wanted[:200], short, 1, 0 if containing else 0.6)), None)


def no_members(what: str) -> NoMembers:
    return NoMembers(
        f"{what} holds one tensor, so --member has nothing to pick", hint="leave the option out"
    )
