"""An added file, folder or archive as one string of bytes, and back."""

from __future__ import annotations

import io
import os
import shutil
import tarfile
import tempfile
import zipfile


def pack(root: str, path: str, name: str, is_archive: bool) -> bytes:
    """A tar file with one member at its top: the file, the folder, or the archive's contents."""
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(".part", dir=os.path.dirname(root)) as unpacked,
        tarfile.open(fileobj=packed, mode="w", dereference=not is_archive) as tar,
    ):
        if is_archive:
            _unpack_archive(path, unpacked)
        tar.add(unpacked if is_archive else path, name)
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


def place(root: str, name: str, packed: bytes | bytearray) -> None:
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
