"""Replacing a file."""

import stat
import subprocess
import sys

import pytest

from refdag._support.files import replacing

SAVE_AND_BE_ENDED = """
import os, signal, numpy as np, refdag
np.save = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)
refdag.save(refdag.DAGSVM().fit([[0], [1]], [0, 1]), "model")
"""


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_draft_is_never_more_open_than_the_file(tmp_path, mode):
    path = tmp_path / "private"
    path.touch()
    path.chmod(mode)
    with replacing(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")


@pytest.mark.slow
def test_sigterm_during_save_leaves_only_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    assert subprocess.run([sys.executable, "-c", SAVE_AND_BE_ENDED]).returncode == 143
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
