"""What a front end needs besides the public library. It may change from one release to the next.

`frontend.pyi` lists the names by purpose. Each loads on first use, so a command pays only for those
that it takes.
"""

from sparsel.lazy import LazyNames

_names = LazyNames(globals())
__all__ = sorted(_names.homes)
__getattr__ = _names.load
