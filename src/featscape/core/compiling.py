"""Compile with Numba once, into a cache that ranks on a shared file system can use together."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding as llvm

from featscape.core.atomic import can_write

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. It releases the GIL and is cached on disk."""
    folder = cache_folder(function.__module__.split(".")[1])
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
    try:
        dispatcher: Any = numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    finally:
        numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
    if hasattr(dispatcher, "compile"):  # not with NUMBA_DISABLE_JIT
        dispatcher.compile = _one_at_a_time(dispatcher.compile, folder / function.__name__)
        # Before it loads cached code, Numba imports all that a compiler could need. These kernels
        # need none of it, and it would double the time of a small job.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A compiled function that only other compiled functions call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, **options, **_OPTIONS))  # type: ignore[call-overload]


def routine(function: Function) -> Function:
    """As `inline`, but compiled once however often it is called."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, **options, **_OPTIONS))  # type: ignore[call-overload]


# Kernels are handed all their memory, so they can do without reference counts, which would
# otherwise cost more than the work in a small tree node.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def target_cpu() -> tuple[str, str]:
    """The name and the features of the CPU that Numba compiles for."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


@cache
def cache_folder(subpackage: str) -> Path:
    """One folder for each kind of CPU and each version of the subpackage's kernels.

    Numba alone would miss an edit to an inlined function in another file, and two kinds of CPU
    that share its index can be given each other's machine code.
    """
    package = Path(__file__).parents[1] / subpackage
    cpu, features = target_cpu()
    checked = os.environ.get("NUMBA_BOUNDSCHECK")
    digest = hashlib.sha256(f"{features} {numba.__version__} {checked} {package}".encode())
    shared = [Path(__file__), Path(__file__).with_name("lanes.py")]
    for source in [*shared, *sorted(package.rglob("*.py"))]:
        code = source.read_bytes()
        if source in shared or b"core.compiling" in code:
            digest.update(code + str(source.stat().st_mtime).encode())
    name = f"{package.name}-{cpu}-{digest.hexdigest()[:16]}"
    for root in (os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir("featscape")):
        if root and can_write(Path(root, name)):
            return Path(root, name)
    return Path(tempfile.mkdtemp(prefix="featscape-"))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Without POSIX locks, several processes compile, which costs only time."""
    with path.open("a") as file:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX)
        yield


def _one_at_a_time(compile_for: Callable[[Any], Any], stem: Path) -> Callable[[Any], Any]:
    """The first process compiles while the others wait; later ones load with no lock."""

    def guarded(signature: Any) -> Any:
        ready = stem.with_suffix(f".{hashlib.sha256(str(signature).encode()).hexdigest()[:16]}")
        if ready.exists():
            return compile_for(signature)
        with _locked(stem.with_suffix(".lock")):
            if not ready.exists():
                compiled = compile_for(signature)
                ready.touch()
                return compiled
        return compile_for(signature)

    return guarded
