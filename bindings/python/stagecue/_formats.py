"""The files that Python reads and writes itself, and how they are shared out among partitions."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

from stagecue._native import Task
from stagecue._pickling import LENGTH_BYTES, Batcher, decode, framed
from stagecue._unsupported import HADOOP, refusal

Listing: TypeAlias = list[tuple[str, int]]
Split: TypeAlias = tuple[str, int, int]

PICKLE_MAGIC = b"stagecue pickles 1\n"
LARGEST_SPLIT_BYTES = 32 << 20
LINES_PER_WRITE = 512
SUFFIXES = {"GzipCodec": ".gz", "BZip2Codec": ".bz2", "DefaultCodec": ".deflate"}
BEYOND_THE_ENGINE = (".bz2", ".deflate")

# ---- Sharing out ----


def bundles(files: Listing, enough_bytes: float) -> list[list[str]]:
    """Neighbouring files, with at least that many bytes in every bundle but the last."""
    made: list[list[str]] = []
    filled = float("inf")
    for path, size in files:
        if filled >= enough_bytes:
            made.append([])
            filled = 0
        made[-1].append(path)
        filled += size
    return made


def splits(files: Listing, split_bytes: int) -> list[Split]:
    return [
        (path, start, min(start + split_bytes, size))
        for path, size in files
        for start in range(0, max(size, 1), split_bytes)
    ]


# ---- Readers. Each partition's input lists what it is to read. ----


def _unpacked(path: str) -> io.BufferedIOBase:
    import bz2
    import gzip
    import zlib

    if path.endswith(".deflate"):
        return io.BytesIO(zlib.decompress(whole_binary(path)[1]))
    if path.endswith(".bz2"):
        return bz2.open(path)
    return gzip.open(path) if path.endswith(".gz") else open(path, "rb")


def lines_of(as_text: bool, path: str) -> Iterator[Any]:
    with _unpacked(path) as file:
        for run in chain([file.readline().removeprefix(codecs.BOM_UTF8)], file):
            for line in run.splitlines():  # A lone CR ends a line too.
                yield line.decode(errors="replace") if as_text else line


def whole_text(as_text: bool, path: str) -> tuple[str, Any]:
    with _unpacked(path) as file:
        data = file.read()
    return f"file:{path}", data.decode(errors="replace") if as_text else data


def whole_binary(path: str) -> tuple[str, bytes]:
    with open(path, "rb") as file:
        return f"file:{path}", file.read()


def fixed_records(length: int, split: Split) -> Iterator[bytes]:
    path, start, end = split
    with open(path, "rb") as file:
        file.seek(start)
        for _ in range(start, end, length):
            if len(record := file.read(length)) < length:
                raise ValueError(f"{path} does not hold a whole number of {length}-byte records")
            yield record


def pickled_records(split: Split) -> Iterator[Any]:
    return chain.from_iterable(map(decode, _frames(*split)))


def _frames(path: str, start: int, end: int) -> Iterator[bytes]:
    """Those whose length is stored from `start` up to `end`."""
    with open(path, "rb") as file:
        magic, size = file.read(len(PICKLE_MAGIC)), os.fstat(file.fileno()).st_size
        if magic.startswith(b"SEQ"):
            raise refusal(f"{path}, which Spark wrote as a SequenceFile,", HADOOP)
        if magic != PICKLE_MAGIC:
            raise ValueError(f"{path} was not written by saveAsPickleFile")
        while (at := file.tell()) < end:
            length = int.from_bytes(file.read(LENGTH_BYTES), "big")
            if length == 0 or at + LENGTH_BYTES + length > size:
                raise ValueError(f"{path} is cut short or damaged at byte {at}")
            if at >= start:
                yield file.read(length)
            else:
                file.seek(length, os.SEEK_CUR)


# ---- Writers ----


def write_pickles(task: Task, records: Iterator[Any]) -> None:
    task.write(PICKLE_MAGIC)
    for data in Batcher(framed).blocks(records):
        task.write(data)


def suffix_for(codec: str | None) -> str:
    if not codec:
        return ""
    if (suffix := SUFFIXES.get(codec.rpartition(".")[2])) is None:
        raise refusal(codec, f"codecs but {', '.join(SUFFIXES)}")
    return suffix


def _compressor(suffix: str) -> Any:
    if suffix == ".bz2":
        import bz2

        return bz2.BZ2Compressor()
    import zlib

    with_gzip_header = 16
    return zlib.compressobj(wbits=zlib.MAX_WBITS + (with_gzip_header if suffix == ".gz" else 0))


def write_text(task: Task, records: Iterator[Any], suffix: str) -> None:
    compressor = _compressor(suffix) if suffix else None
    lines = (each if isinstance(each, bytes) else str(each).encode() for each in records)
    while batch := list(islice(lines, LINES_PER_WRITE)):
        data = b"\n".join([*batch, b""])
        task.write(compressor.compress(data) if compressor else data)
    if compressor:
        task.write(compressor.flush())
