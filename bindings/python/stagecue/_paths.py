"""Paths as users give them: relative, as URLs, or several with commas between."""

from __future__ import annotations

import os
import re
from typing import TypeAlias

from stagecue._unsupported import refusal

Path: TypeAlias = str | os.PathLike[str]


def _without_scheme(path: str) -> str:
    if path.startswith("file:"):
        if re.match(r"file://(?!(localhost)?/)", path):
            raise ValueError(f"{path} names another host; an absolute path begins file:///")
        return re.sub(r"^file:(//(localhost)?)?", "", path)
    if scheme := re.match(r"[a-zA-Z][\w+.-]*://", path):
        raise refusal(f"the file system {scheme[0]}", "Hadoop file systems; mount it instead")
    return path


def local_path(path: Path) -> str:
    return os.path.abspath(_without_scheme(os.fspath(path)))


def patterns(paths: Path) -> list[bytes]:
    """Absolute forms of a comma-separated list of files, folders and globs."""
    text = os.fspath(paths)
    is_one = os.path.lexists(_without_scheme(text))
    found = []
    for each in [text] if is_one else re.split(r",(?![^{]*})", text):
        given, folder = _without_scheme(each), os.getcwd()
        if not given:
            raise ValueError(f"{text!r} has an empty path in it")
        if not os.path.lexists(given):  # The engine may take it for a pattern.
            folder = re.sub(r"[\\*?[{]", r"\\\g<0>", folder)
        found.append(os.fsencode(os.path.join(folder, given)))
    return found
