"""Sparse tensors in any level encoding, to and from any file format.

Names load on first use, so that importing sparsel costs nothing until then.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from sparsel.analysis.advice import advise as advise
    from sparsel.analysis.checking import check as check
    from sparsel.analysis.density import spy as spy
    from sparsel.analysis.difference import diff as diff
    from sparsel.analysis.statistics import info as info
    from sparsel.compacting import compact as compact
    from sparsel.constructors import Builder as Builder
    from sparsel.constructors import empty as empty
    from sparsel.constructors import from_arrays as from_arrays
    from sparsel.constructors import from_coo as from_coo
    from sparsel.constructors import from_dense as from_dense
    from sparsel.constructors import from_scipy as from_scipy
    from sparsel.constructors import from_torch as from_torch
    from sparsel.editing import split as split
    from sparsel.encoding import Encoding as Encoding
    from sparsel.errors import DataError as DataError
    from sparsel.errors import EncodingError as EncodingError
    from sparsel.errors import ResourceError as ResourceError
    from sparsel.errors import SparselError as SparselError
    from sparsel.errors import SparselWarning as SparselWarning
    from sparsel.errors import UsageError as UsageError
    from sparsel.files import read_header as read_header
    from sparsel.plan import Plan as Plan
    from sparsel.plan import concat as concat
    from sparsel.plan import read as read
    from sparsel.plan import scan as scan
    from sparsel.settings import resources as resources
    from sparsel.tensor import Tensor as Tensor

_NAMES = {
    "analysis.advice": "advise",
    "analysis.checking": "check",
    "analysis.density": "spy",
    "analysis.difference": "diff",
    "analysis.statistics": "info",
    "compacting": "compact",
    "constructors": "Builder empty from_arrays from_coo from_dense from_scipy from_torch",
    "editing": "split",
    "encoding": "Encoding",
    "errors": "DataError EncodingError ResourceError SparselError SparselWarning UsageError",
    "files": "read_header",
    "plan": "Plan concat read scan",
    "settings": "resources",
    "tensor": "Tensor",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker would take any name at all for one of these.
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sparsel' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"sparsel.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
