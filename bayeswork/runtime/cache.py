"""Compiled models, kept on disk so that a later run need not even import PyMC."""

import hashlib
import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from bayeswork.runtime.density import CompiledModel
from bayeswork.runtime.program import Function
from bayeswork.storage import write_whole

_SOURCES = ("formulas/**/*.py", "models/**/*.py", "runtime/**/*.py")
_DIGEST_BYTES = hashlib.sha256().digest_size


@cache
def compiled(module: str, *arguments: object) -> CompiledModel:
    """The model that `bayeswork.models.<module>.declare(*arguments)` gives.

    The arguments are hashable, and their `repr` tells them apart.
    """
    model = _cached("compile_model", module, arguments, for_nuts=False)
    return replace(model, leapfrog=model.gradient and _Leapfrog(module, arguments))


@dataclass(frozen=True, eq=False)
class _Leapfrog:
    """Few runs need NUTS, so its program is compiled when one does."""

    module: str
    arguments: tuple[object, ...]

    def bind(self, data: Mapping[str, Any]) -> Function:
        return _cached("compile_model", self.module, self.arguments).leapfrog.bind(data)


@cache
def compiled_function(module: str, *arguments: object) -> Function:
    """Likewise, where `declare` gives scalar inputs and outputs. The result broadcasts arrays."""
    return _cached("translate_function", module, arguments).bind({})


def _cached(compiler: str, module: str, arguments: tuple[object, ...], **options: bool) -> Any:
    path = _path(module, arguments, **options)
    with suppress(OSError):
        stored = path.read_bytes()
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if _is_private(path.parent) and hashlib.sha256(content).digest() == digest:
            return pickle.loads(content)

    compiling = import_module("bayeswork.runtime.compiling")
    with compiling.symbolic(floatX="float64"):  # The user's own floatX must not reach the cache.
        declared = import_module(f"bayeswork.models.{module}").declare(*arguments)
        model = getattr(compiling, compiler)(declared, **options)
    content = pickle.dumps(model)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, hashlib.sha256(content).digest() + content)
    return model


def preload(module: str, *arguments: object) -> None:
    """Load that model if it is in the cache, and otherwise the compiler that it will need."""
    if os.path.exists(_path(module, arguments, for_nuts=False)):  # noqa: PTH110 (Path's may raise.)
        compiled(module, *arguments)
    else:
        import_module("bayeswork.runtime.compiling")


def _path(module: str, arguments: tuple[object, ...], **options: bool) -> Path:
    key = hashlib.sha256(_environment() + repr((module, arguments, options)).encode()).hexdigest()
    folder = os.environ.get("BAYESWORK_CACHE") or platformdirs.user_cache_dir("bayeswork")
    return Path(folder, "models", key)


@cache
def _environment() -> bytes:
    """A digest of everything but its arguments that a compiled model depends on."""
    libraries = [version(name) for name in ("numpy", "scipy", "pymc", "pytensor")]
    digest = hashlib.sha256(repr([sys.version, libraries]).encode())
    for pattern in _SOURCES:
        for source in sorted(Path(__file__).parents[1].glob(pattern)):
            digest.update(source.read_bytes())
    return digest.digest()


def _is_private(folder: Path) -> bool:
    """Unpickling runs code, so nobody else may be able to write there."""
    status = folder.stat()
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
