import os
import re
import signal
import subprocess
import time
from pathlib import Path


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def hang(marker):
    """For a task: say which process it is in, and never end."""
    Path(f"{marker}.part").write_text(str(os.getpid()))
    os.rename(f"{marker}.part", marker)
    time.sleep(1000)


def pid_in(marker):
    eventually(marker.exists)
    return int(marker.read_text())


def blocks(sc, kind):
    return sorted(Path(sc._session.engine.folder()).rglob(f"{kind}-*"))


class Program(subprocess.Popen):
    def __init__(self, command, folder, **options):
        self.scratch = folder / "scratch"
        self.scratch.mkdir(exist_ok=True)
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        env = {**os.environ, "TMPDIR": str(self.scratch), "PYTHONPATH": path.strip(os.pathsep)}
        options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
        # A shell has its background jobs ignore SIGINT, and their children inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        super().__init__(command, cwd=folder, env=env, text=True, start_new_session=True, **options)

    def leftovers(self):
        """Scratch files, and the living processes that it started, known by their TMPDIR."""
        found = list(self.scratch.iterdir())
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"TMPDIR={self.scratch}\0".encode() in (process / "environ").read_bytes():
                    found.append(process)
            except OSError:
                continue
        return found


def documented_methods():
    """For each class in the manual's table, the state of each method."""
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    found = {}
    for kind, state, names in re.findall(
        r"^\| (\w+) \| (same|differs|raises) \| (.*?) \|", manual, re.M
    ):
        found.setdefault(kind, {}).update(dict.fromkeys(names.replace("`", "").split(), state))
    return found
