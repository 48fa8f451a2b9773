"""Files that the driver sends to every executor. They travel as broadcast values."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable
from importlib import invalidate_caches
from typing import TYPE_CHECKING

from stagecue._paths import Path, local_path

if TYPE_CHECKING:
    from stagecue._native import Engine, Task

FILE, MODULE, ARCHIVE = "file", "module", "archive"
PACKAGE_EXTENSIONS = (".zip", ".egg", ".jar")


def root_in(scratch: str) -> str:
    root = os.path.join(scratch, "python.files")
    os.makedirs(root, exist_ok=True)
    return root


def _import_entry(root: str, name: str) -> str:
    is_package = name.lower().endswith((*PACKAGE_EXTENSIONS, ".whl"))
    return os.path.join(root, name) if is_package else root


class AddedFiles:
    """The driver's side. It has its own copy of each, and imports the modules from there."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._paths: dict[str, str] = {}
        self._import_entries: list[str] = []
        self.sent: tuple[tuple[str, str, int], ...] = ()
        """The name, kind and broadcast of each."""

    def add_file(self, path: Path, recursive: bool = False) -> None:
        if os.path.isdir(local_path(path)) and not recursive:
            raise IsADirectoryError(f"{os.fspath(path)} is a folder; add it with recursive=True")
        self._add(local_path(path), FILE)

    def add_module(self, path: Path) -> None:
        self._add(local_path(path), MODULE)

    def add_archive(self, path: Path) -> None:
        file, _, name = os.fspath(path).partition("#")
        self._add(local_path(file), ARCHIVE, name)

    def _add(self, path: str, kind: str, wanted_name: str = "") -> None:
        from stagecue import _packing

        if (name := os.path.basename(wanted_name or path)) in ("", ".", ".."):
            raise ValueError(f"cannot add {path}, as {wanted_name or path!r} is no name for a file")
        with self._lock:
            if self._is_there(path, name, kind):
                return
            root = root_in(self._engine.folder())
            packed = _packing.pack(root, path, name, kind == ARCHIVE)
            _packing.place(root, name, packed)
            self._paths[name] = path
            self.sent += ((name, kind, self._engine.broadcast(packed)),)
            if kind == MODULE:
                self._import_entries.append(entry := _import_entry(root, name))
                sys.path.insert(1, entry)
                invalidate_caches()

    def _is_there(self, path: str, name: str, kind: str) -> bool:
        """A file may be added again as a module, but a name never stands for two contents."""
        kinds = {each for known, each, _ in self.sent if known == name}
        if kinds and (self._paths[name] != path or (ARCHIVE in kinds) != (kind == ARCHIVE)):
            raise ValueError(f"cannot add {path}, as {self._paths[name]} was added as {name!r}")
        return kind in kinds

    def urls(self, *kinds: str) -> list[str]:
        names = dict.fromkeys(name for name, kind, _ in self.sent if kind in kinds)
        return [f"file:{self._paths[name]}" for name in names]

    def leave_import_path(self) -> None:
        sys.path[:] = [entry for entry in sys.path if entry not in self._import_entries]


def receive(task: Task, sent: Iterable[tuple[str, str, int]]) -> list[str]:
    """Put in place what this executor lacks, and list the entries for the import path."""
    from stagecue import _packing

    root = root_in(task.folder())
    entries: list[str] = []
    for name, kind, broadcast in sent:
        if not os.path.exists(os.path.join(root, name)):
            _packing.place(root, name, task.broadcast(broadcast))
        if kind == MODULE:
            entries.insert(0, _import_entry(root, name))
    return entries
