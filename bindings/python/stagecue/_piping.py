"""A partition passed through a command, a line for each record."""

from __future__ import annotations

import shlex
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any


def _feed(stdin: IO[bytes], records: Iterator[Any], failures: list[BaseException]) -> None:
    try:
        for record in records:
            line = str(record).rstrip("\n").encode() + b"\n"
            try:
                stdin.write(line)
            except BrokenPipeError:  # The command need not read it all.
                break
    except BaseException as error:
        failures.append(error)
    with suppress(BrokenPipeError):
        stdin.close()


def through(
    command: str, env: dict[str, str] | None, checks: bool, index: int, records: Iterator[Any]
) -> Iterator[str]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(shlex.split(command), env=env, stdin=pipe, stdout=pipe)
    assert process.stdin is not None and process.stdout is not None
    failures: list[BaseException] = []
    feeder = threading.Thread(target=_feed, args=(process.stdin, records, failures), daemon=True)
    feeder.start()
    try:
        for line in process.stdout:
            yield line.rstrip(b"\n").decode(errors="replace")
        process.wait()
    finally:  # Whoever reads may have had enough.
        process.kill()
        process.stdout.close()
        process.wait()
    feeder.join()
    if failures:
        raise failures[0]
    if checks and process.returncode != 0:
        raise RuntimeError(f"the piped command `{command}` exited with status {process.returncode}")
