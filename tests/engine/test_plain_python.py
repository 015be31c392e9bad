"""The kernel runs compiled or as plain Python, and is compiled again only when its instructions change."""

import os
import subprocess
import sys

import pytest

import fairline
from fairline.jit.compiler import cache_name, kernel
from mixed_archive import write_archive
from whole_database import differences


@pytest.mark.slow
def test_both_ways_give_the_same_database(tmp_path):
    folder = write_archive(tmp_path / "archive")
    assert fairline.replay(folder, tmp_path / "compiled.duckdb").alerts
    program = "import fairline, sys; fairline.replay(sys.argv[2], sys.argv[1]); assert 'numba' not in sys.modules"
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", program, tmp_path / "plain.duckdb", folder]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    assert differences(tmp_path / "compiled.duckdb", tmp_path / "plain.duckdb") == []


def name_in_cache(body, constant=2):
    module = {"kernel": kernel, "FACTOR": constant}
    exec(f"@kernel\ndef callee(x):\n{body}\ndef entry(x):\n    return callee(x)", module)
    return cache_name(module["entry"])


def test_comments_and_docstrings_do_not_change_the_cache_and_code_does():
    plain = name_in_cache("    return FACTOR * x + 1")
    assert name_in_cache('    """Doubles."""\n    # and adds one\n    return FACTOR * x + 1') == plain
    assert name_in_cache("    return FACTOR * x + 2") != plain
    assert name_in_cache("    return FACTOR * x + 1", constant=3) != plain
