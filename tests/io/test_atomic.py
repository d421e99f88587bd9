import errno
import re
import subprocess
import sys

import pytest

import radjax as rj


def test_a_failure_leaves_every_old_file_and_no_litter(tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("good")

    def fill_the_disk():
        with rj.replacing(old, new) as (first, second):
            first.write_text("newer")
            second.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(rj.InputError, match="No space left"):
        fill_the_disk()
    assert old.read_text() == "good"
    assert list(tmp_path.iterdir()) == [old]


def test_a_writer_of_a_draft_names_the_real_file(tmp_path):
    target = tmp_path / "a.txt"
    refused = pytest.raises(rj.InputError, match=re.escape(f"cannot write {target}: No space"))
    with refused, rj.replacing(target) as (draft,), rj.replacing(draft):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_run_that_dies_leaves_the_old_file(tmp_path):
    (target := tmp_path / "a.txt").write_text("good")
    script = (
        "import os, sys, radjax as rj\n"
        "with rj.replacing(sys.argv[1]) as (draft,): draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, target]).returncode == 9
    assert target.read_text() == "good"


def test_a_link_is_followed(tmp_path):
    (real := tmp_path / "real.txt").write_text("old")
    (link := tmp_path / "link.txt").symlink_to(real)
    with rj.replacing(link) as (draft,):
        draft.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"


def test_missing_folders_and_folders_in_the_way_are_refused(tmp_path):
    with pytest.raises(rj.InputError, match="there is no folder"):
        rj.require_writable(tmp_path / "missing" / "a.fits")
    (tmp_path / "mine.ms").mkdir()
    with pytest.raises(rj.InputError, match="not a plain file"):
        rj.require_writable(tmp_path / "mine.ms")


def test_a_table_keeps_text_as_text(tmp_path):
    rj.write_table(tmp_path / "t.csv", ["name", "flux"], [["=1+1", -2.5], ["a,b", 1]])
    assert (tmp_path / "t.csv").read_text().splitlines() == ["name,flux", "'=1+1,-2.5", '"a,b",1']
