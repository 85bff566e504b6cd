"""Kernels are loaded from the cache as `core.compiling` promises."""

import shutil
import sys

from running import featscape

from featscape.core import compiling

SCORE = """
import sys
import featscape as fs
data = fs.load_dataset("seeds")
fs.evaluate(data.X, data.y).survey()
print(*sys.modules)
"""


def test_cached_kernels_load_without_the_compiler():
    """`kernel` calls a private method of Numba's to make this so."""
    featscape("-c", SCORE, program=sys.executable)  # which may have to compile
    modules = featscape("-c", SCORE, program=sys.executable).split()
    assert "numba" in modules and not {"numba.np.linalg", "scipy.linalg"} & set(modules)


def test_a_cache_follows_the_code_that_a_kernel_imports_and_not_its_place(tmp_path, monkeypatch):
    def sources(root):
        monkeypatch.setattr(compiling, "_SOURCE_ROOT", root)
        compiling._read_module.cache_clear()
        found = compiling._compiled_sources("featscape.scoring.models.tree.walk")
        compiling._read_module.cache_clear()
        return found

    def sources_after_editing(file):
        with (tmp_path / "featscape" / file).open("a") as source:
            source.write("# edited\n")
        return sources(tmp_path)

    original = sources(compiling._SOURCE_ROOT)
    tables = shutil.ignore_patterns("tables", "__pycache__")
    shutil.copytree(compiling._SOURCE_ROOT / "featscape", tmp_path / "featscape", ignore=tables)
    assert sources_after_editing("scoring/models/lda.py") == original
    edited = sources_after_editing("scoring/models/tree/gini.py")
    assert edited != original
    edited_again = sources_after_editing("scoring/models/tree/two_rows.py")
    assert edited_again != edited
    assert sources_after_editing("core/lanes.py") != edited_again
