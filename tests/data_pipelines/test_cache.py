import concurrent.futures
import errno
import os
import subprocess
import sys
import time

from data_pipelines import cache
from tests.data_pipelines.made_up import refused


def test_a_killed_build_leaves_nothing_behind(tmp_path):
    program = """
import os, pathlib, sys
from data_pipelines import cache

def build(folder):
    (folder / "half").touch()
    os.kill(os.getpid(), 9)

cache.build_once(pathlib.Path(sys.argv[1]), build)
"""
    folder = tmp_path / "entry"
    assert subprocess.run([sys.executable, "-c", program, folder]).returncode == -9
    assert not folder.exists()
    cache.build_once(folder, lambda unfinished: (unfinished / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_rivals_build_once(tmp_path):
    builds = []

    def build(unfinished):
        builds.append(unfinished)
        time.sleep(0.1)
        (unfinished / "whole").touch()

    def rival(_):
        cache.build_once(tmp_path / "entry", build)
        return (tmp_path / "entry" / "whole").exists()

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert all(pool.map(rival, range(3)))
    assert len(builds) == 1


def test_a_full_disk_is_named(tmp_path):
    def build(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with refused("No space left", tmp_path / "entry"):
        cache.build_once(tmp_path / "entry", build)


def test_a_stamp_sees_through_a_restored_mtime(tmp_path):
    path = tmp_path / "file"
    path.write_text("one")
    before, status = cache.file_stamp(path), path.stat()
    time.sleep(0.02)  # file times tick every few milliseconds
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cache.file_stamp(path) != before


def test_any_split_name_gives_a_plain_folder_name():
    assert cache.entry_name("../x", 1).startswith("___x-")
    assert cache.entry_name("a/b", 1) != cache.entry_name("a b", 1)
