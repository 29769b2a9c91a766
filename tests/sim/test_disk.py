"""A file is whole or absent, and the one that it replaces is kept until then."""

import os
import sys

import pytest

import retick as rt
from retick.sim.disk import check_writable, refuse_same, whole_file

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and pipes")


def write(path, overwrite, meanwhile=lambda: None):
    with whole_file(path, overwrite) as file:
        file.write(b"new")
        file.flush()
        meanwhile()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("before", [{}, {"f": b"old"}])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_fails_leaves_the_folder_as_it_was(tmp_path, before, fault):
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)

    def fail():
        raise fault

    with pytest.raises((KeyboardInterrupt, rt.ReplayError)):
        write(tmp_path / "f", True, fail)
    check_writable(tmp_path / "f", True)
    assert contents(tmp_path) == before


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(rt.ReplayError, match="already exists"):
        write(tmp_path / "f", False, lambda: (tmp_path / "f").write_bytes(b"theirs"))
    write(tmp_path / "g", False)
    assert contents(tmp_path) == {"f": b"theirs", "g": b"new"}


@posix
def test_a_link_and_a_mode_outlive_a_replacement(tmp_path):
    (tmp_path / "f").write_bytes(b"old")
    (tmp_path / "f").chmod(0o600)
    (tmp_path / "link").symlink_to("f")
    write(tmp_path / "link", True)
    assert (tmp_path / "link").is_symlink()
    assert contents(tmp_path) == {"f": b"new", "link": b"new"}
    assert (tmp_path / "f").stat().st_mode & 0o777 == 0o600


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "pipe", True)
    assert os.read(reader, 10) == b"new"
    os.close(reader)


@posix
def test_an_input_is_known_by_any_name(tmp_path):
    (tmp_path / "f").write_bytes(b"old")
    (tmp_path / "soft").symlink_to("f")
    (tmp_path / "hard").hardlink_to(tmp_path / "f")
    for name in ("f", "soft", "hard"):
        with pytest.raises(rt.ReplayError, match="would destroy"):
            refuse_same(tmp_path / name, None, tmp_path / "f")
    refuse_same(tmp_path / "other", tmp_path / "f")


def test_a_python_without_hard_links_writes_a_new_file_and_keeps_an_old_one(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "link")
    with whole_file(tmp_path / "new", False) as file:
        file.write(b"first")
    with pytest.raises(rt.ReplayError, match="overwrite"), whole_file(tmp_path / "new", False) as file:
        file.write(b"second")
    assert (tmp_path / "new").read_bytes() == b"first"
