"""A command tunes its process, and the library leaves its host's alone."""

import json
import os
import platform
import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, gc, json, sys

class Info(ctypes.Structure):  # glibc's mallinfo2
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]

libc = ctypes.CDLL(None)
libc.mallinfo2.restype, libc.malloc.restype = Info, ctypes.c_void_p

def state():
    mapped = libc.mallinfo2().field4
    block = ctypes.c_void_p(libc.malloc(2**29))
    maps_large_blocks = libc.mallinfo2().field4 > mapped + 2**28
    libc.free(block)
    return [maps_large_blocks, gc.get_threshold(), gc.get_freeze_count()]

states = [state()]
import refexp
from tests.refexp.training.runs import train
for name in refexp.__all__:
    getattr(refexp, name)
train(sys.argv[1], steps=1)
states.append(state())
from refexp.cli.main import main
main(["parse", "cup"])
print(json.dumps([*states, state()]))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's malloc is tuned")
def test_only_a_command_changes_malloc_and_the_collector(tmp_path):
    untuned = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    result = subprocess.run(command, env=untuned, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    at_first, after_library, after_command = json.loads(result.stdout.splitlines()[-1])
    assert after_library == at_first
    assert all(now != before for now, before in zip(after_command, at_first, strict=True))
