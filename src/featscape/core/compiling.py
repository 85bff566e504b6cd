"""Compile with Numba once, into a cache that ranks on a shared file system can use together."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding as llvm
from numba.core.caching import IndexDataCacheFile

import featscape
from featscape.core.atomic import can_write

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels are handed all their memory, so they can do without reference counts, which would
# otherwise take longer than the work in a small tree node.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
# A function that Python never calls compiles sooner without the wrappers for such calls.
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SOURCE_ROOT = Path(__file__).parents[2]
# This finds `from featscape.a import b, c` at the start of a line, with or without brackets.
_IMPORT = re.compile(r"^from (featscape[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_COMPILED = re.compile(r"^@(kernel|routine|inline)$|core\.compiling|numba", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder = cache_folder(function.__module__)
    # Numba reads this setting as it wraps the function, so the user's own can be put back at once.
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        dispatcher: Any = numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    finally:
        config.CACHE_DIR = users_folder
    if hasattr(dispatcher, "compile"):  # not with NUMBA_DISABLE_JIT
        dispatcher.compile = _one_at_a_time(dispatcher.compile, folder / function.__name__)
        # Before it loads cached code, Numba imports all that a compiler could need. These kernels
        # need none of it, and it would double the time of a small job.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
        # The folder's name says which code this is, so the source's path and date need not match.
        dispatcher._cache._cache_file = IndexDataCacheFile(
            str(folder), dispatcher._cache._impl.filename_base, source_stamp=None
        )
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only compiled code calls, and copy it into each of its callers."""
    options: dict[str, Any] = _INNER_OPTIONS | {"forceinline": True}
    return cast(Function, numba.njit(function, **options))


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls, once for all of its callers."""
    return cast(Function, numba.njit(function, **_INNER_OPTIONS))


def target_cpu() -> tuple[str, str]:
    """Return the name and the features of the CPU that Numba compiles for."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


@cache
def _read_module(module: str) -> tuple[str, frozenset[str]]:
    """Return a module's source, and the names that it imports from featscape, as dotted paths."""
    stem = _SOURCE_ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    source = path.read_text("utf-8") if path.exists() else ""
    imported = set()
    for origin, names in _IMPORT.findall(source):
        imported.add(origin)
        imported.update(f"{origin}.{name}" for name in re.findall(r"\b[a-z]\w*", names))
    return source, frozenset(imported)


def _compiled_sources(module: str) -> list[str]:
    """Return the source of all the compiled code that a module holds or imports, at any depth."""
    found, waiting = {module}, [module]
    while waiting:
        new = _read_module(waiting.pop())[1] - found
        found |= new
        waiting += new
    sources = [_read_module(name)[0] for name in sorted(found)]
    return [source for source in sources if _COMPILED.search(source)]


@cache
def cache_folder(module: str) -> Path:
    """Return the cache folder for this kind of CPU and this version of a module's kernels.

    Numba alone would miss an edit to an inlined function in another file, and two kinds of CPU
    that share its index can be given each other's machine code.
    """
    cpu, features = target_cpu()
    bounds_check = os.environ.get("NUMBA_BOUNDSCHECK")
    # A kernel may hold a constant of a plain module, which another release can change.
    versions = f"{featscape.__version__} {numba.__version__} {sys.version}"
    digest = hashlib.sha256(f"{features} {bounds_check} {versions}".encode())
    for source in _compiled_sources(module):
        digest.update(source.encode())
    name = f"{module.removeprefix('featscape.')}-{cpu}-{digest.hexdigest()[:16]}"
    for root in (os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir("featscape")):
        if root and can_write(Path(root, name)):
            return Path(root, name)
    return Path(tempfile.mkdtemp(prefix="featscape-"))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a lock on a file. Without POSIX locks, go on with none, which only wastes time."""
    with path.open("ab") as file:
        if sys.platform != "win32":
            with suppress(ImportError, OSError):
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_EX)
        yield


def _one_at_a_time(compile_for: Callable[[Any], Any], stem: Path) -> Callable[[Any], Any]:
    """Wrap a kernel's `compile`, so that one process compiles while the others wait.

    A marker file then says that the signature is in the cache, and later calls take no lock.
    """

    def guarded(signature: Any) -> Any:
        signature_digest = hashlib.sha256(str(signature).encode()).hexdigest()[:16]
        marker = stem.with_suffix(f".{signature_digest}")
        if marker.exists():
            return compile_for(signature)
        with _locked(stem.with_suffix(".lock")):
            if not marker.exists():
                compiled = compile_for(signature)
                marker.touch()
                return compiled
        return compile_for(signature)

    return guarded
