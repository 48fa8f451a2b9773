"""Each way to install the package, into a clean environment outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PROGRAM = """
import pathlib, stagecue
assert (pathlib.Path(stagecue.__file__).parent / "py.typed").exists()
print(stagecue.SparkContext().range(4).map(lambda x: x * x).sum())
print(next(line for line in open("/proc/self/maps") if "libzmq" in line).split()[-1])
"""

pytestmark = pytest.mark.timeout(1800)


def call(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    return subprocess.run(command, env=env, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True)


def try_out(source, folder):
    """Gives the path of the libzmq that the installed package loads."""
    programs = folder / "venv/bin"
    call(sys.executable, "-m", "venv", folder / "venv")
    call(programs / "pip", "install", "--quiet", source)
    call(programs / "stagecue", "keygen", folder / "key")
    assert (folder / "key").exists()
    total, library = call(programs / "python", "-c", PROGRAM, cwd=folder).stdout.split()
    assert total == "14"
    return Path(library)


def test_from_the_folder(tmp_path):
    try_out(ROOT, tmp_path)


def test_from_git(tmp_path):
    try_out(f"git+file://{ROOT}", tmp_path)


def test_a_repaired_wheel_carries_its_libraries(tmp_path):
    call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT)
    call("auditwheel", "repair", "-w", tmp_path / "repaired", *tmp_path.glob("*.whl"))
    (wheel,) = (tmp_path / "repaired").iterdir()
    assert try_out(wheel, tmp_path).is_relative_to(tmp_path)
