import subprocess
import sys

from tiepoint.runtime.compiled import compiled

HEAD = "from tiepoint.runtime.compiled import compiled\n"


def test_a_loop_compiles_where_there_is_nowhere_to_cache_it():
    assert compiled()(eval("lambda x: x + 1"))(2) == 3


def test_an_edit_to_an_imported_loop_reaches_the_cached_loop_that_calls_it(tmp_path):
    (tmp_path / "outer.py").write_text(
        HEAD + "from inner import part\n@compiled()\ndef whole(x): return 2 * part(x)\n"
    )
    script = "import sys; sys.path.insert(0, sys.argv[1]); from outer import whole;"
    script += "print(whole(1), sum(whole.stats.cache_hits.values()))"

    def answer_and_cache_hits():
        return subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()

    (tmp_path / "inner.py").write_text(HEAD + "@compiled()\ndef part(x): return x + 1\n")
    assert [answer_and_cache_hits() for _ in range(2)] == [["4", "0"], ["4", "1"]]
    (tmp_path / "inner.py").write_text(HEAD + "@compiled()\ndef part(x): return x + 10\n")
    assert answer_and_cache_hits() == ["22", "0"]
