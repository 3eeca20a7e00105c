"""Sparse tensors in any level encoding, to and from any file format.

Names load on first use, so that importing sparsel costs nothing until then. The packages form a
stack, each importing only from those before it:

    model, native, encodings, runtime, streams, entries, pipeline, steps, formats, api, analysis
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsel import former_modules

__version__ = "0.1.0"
former_modules.install()

if TYPE_CHECKING:
    from sparsel.analysis.advice import advise as advise
    from sparsel.analysis.checking import check as check
    from sparsel.analysis.density import spy as spy
    from sparsel.analysis.difference import diff as diff
    from sparsel.analysis.statistics import info as info
    from sparsel.api.compacting import compact as compact
    from sparsel.api.constructors import Builder as Builder
    from sparsel.api.constructors import empty as empty
    from sparsel.api.constructors import from_arrays as from_arrays
    from sparsel.api.constructors import from_coo as from_coo
    from sparsel.api.constructors import from_dense as from_dense
    from sparsel.api.constructors import from_scipy as from_scipy
    from sparsel.api.constructors import from_torch as from_torch
    from sparsel.api.plan import Plan as Plan
    from sparsel.api.plan import concat as concat
    from sparsel.api.plan import read as read
    from sparsel.api.plan import scan as scan
    from sparsel.api.splitting import split as split
    from sparsel.api.tensor import Tensor as Tensor
    from sparsel.encodings.encoding import Encoding as Encoding
    from sparsel.formats.reading import read_header as read_header
    from sparsel.model.errors import DataError as DataError
    from sparsel.model.errors import EncodingError as EncodingError
    from sparsel.model.errors import ResourceError as ResourceError
    from sparsel.model.errors import SparselError as SparselError
    from sparsel.model.errors import SparselWarning as SparselWarning
    from sparsel.model.errors import UsageError as UsageError
    from sparsel.runtime.settings import resources as resources

_NAMES = {
    "analysis.advice": "advise",
    "analysis.checking": "check",
    "analysis.density": "spy",
    "analysis.difference": "diff",
    "analysis.statistics": "info",
    "api.compacting": "compact",
    "api.constructors": "Builder empty from_arrays from_coo from_dense from_scipy from_torch",
    "api.splitting": "split",
    "encodings.encoding": "Encoding",
    "model.errors": "DataError EncodingError ResourceError SparselError SparselWarning UsageError",
    "formats.reading": "read_header",
    "api.plan": "Plan concat read scan",
    "runtime.settings": "resources",
    "api.tensor": "Tensor",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker would take any name at all for one of these.
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name in former_modules.HOMES:
            return import_module(f"sparsel.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'sparsel' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"sparsel.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
