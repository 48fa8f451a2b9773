"""Files that the driver sends to every executor. They travel as broadcast values."""

from __future__ import annotations

import io
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stagecue import _running
from stagecue._formats import PACKAGE_EXTENSIONS

if TYPE_CHECKING:
    from stagecue._native import Task

MODULE, ARCHIVE = "module", "archive"


class SparkFiles:
    """Finds what was added with addFile, addPyFile or addArchive."""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        if _running.task is not None:
            return _root(_running.task.folder())
        from stagecue.context import SparkContext

        if (context := SparkContext._active_spark_context) is None:
            raise RuntimeError("SparkFiles needs a running SparkContext")
        return _root(context._session.engine.folder())


def _root(scratch: str) -> str:
    root = os.path.join(scratch, "python.files")
    os.makedirs(root, exist_ok=True)
    return root


def _pack(root: str, path: str, name: str, kind: str) -> bytes:
    """A tar file with one member at its top: the file, the folder, or the archive's contents."""
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(".part", dir=os.path.dirname(root)) as unpacked,
        tarfile.open(fileobj=packed, mode="w", dereference=kind != ARCHIVE) as tar,
    ):
        if kind == ARCHIVE:
            _unpack_archive(path, unpacked)
        tar.add(unpacked if kind == ARCHIVE else path, name)
    return packed.getvalue()


def _unpack_archive(path: str, folder: str) -> None:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            _extract(tar, folder)
    elif zipfile.is_zipfile(path):
        shutil.unpack_archive(path, folder, "zip")
    else:
        raise ValueError(f"{path} is neither a zip nor a tar archive")


def _extract(tar: tarfile.TarFile, folder: str) -> None:
    if hasattr(tarfile, "tar_filter"):
        tar.extractall(folder, filter="tar")
        return
    for member in tar:  # Early releases of Python 3.10 and 3.11 have no filters.
        target = os.path.realpath(os.path.join(folder, member.name))
        if os.path.commonpath([target, os.path.realpath(folder)]) != os.path.realpath(folder):
            raise ValueError(f"the archive's member {member.name!r} lies outside it")
        tar.extract(member, folder)


def _place(root: str, name: str, packed: bytes | bytearray) -> None:
    """It appears whole, even while other workers do the same."""
    target = os.path.join(root, name)
    with tempfile.TemporaryDirectory(".part", dir=os.path.dirname(root)) as staging:
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            _extract(tar, staging)
        try:
            os.rename(os.path.join(staging, name), target)
        except OSError:
            if not os.path.exists(target):
                raise


def _import_path(root: str, name: str, kind: str) -> list[str]:
    if kind != MODULE:
        return []
    return [
        os.path.join(root, name) if name.lower().endswith((*PACKAGE_EXTENSIONS, ".whl")) else root
    ]


def _receive(task: Task, files: Iterable[tuple[str, str, int]]) -> list[str]:
    """Put in place what this executor lacks, and list the entries for the import path."""
    root = _root(task.folder())
    entries: list[str] = []
    for name, kind, broadcast in files:
        if not os.path.exists(os.path.join(root, name)):
            _place(root, name, task.broadcast(broadcast))
        entries = _import_path(root, name, kind) + entries
    return entries
