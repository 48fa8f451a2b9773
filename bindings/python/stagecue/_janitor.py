from __future__ import annotations

import os
import signal
from contextlib import suppress


class Janitor:
    """A shell that removes the scratch folder if the driver dies with no worker there to do so."""

    def __init__(self, folder: str) -> None:
        self._owner = os.getpid()
        reading, self._writing = os.pipe()
        script = 'read _; exec rm -rf -- "$0"'
        actions = [(os.POSIX_SPAWN_DUP2, reading, 0)]
        try:
            self._pid = os.posix_spawn(
                "/bin/sh",
                ["sh", "-c", script, folder],
                os.environ,
                file_actions=actions,
                setsid=True,
            )
        finally:
            os.close(reading)

    def dismiss(self) -> None:
        if os.getpid() == self._owner:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
        os.close(self._writing)
