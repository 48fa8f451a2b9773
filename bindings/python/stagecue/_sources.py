"""The methods of SparkContext that make RDDs."""

from __future__ import annotations

import builtins
import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar, cast

from stagecue import _closures, _formats, _plans, _programs
from stagecue._formats import Listing
from stagecue._paths import Path, patterns
from stagecue._pickling import Batcher, encode
from stagecue._plans import Built, Plan
from stagecue._rdd.transformations import checked_partitions
from stagecue._unsupported import HADOOP, method
from stagecue.rdd import RDD

if TYPE_CHECKING:
    from stagecue._session import Session
    from stagecue.context import SparkContext

T = TypeVar("T")

# PySpark cuts a list between batches of at most this many records, and so must we.
LONGEST_BATCH = 1024

# What opening a binary file is reckoned to cost, and the most that one partition is given.
OPEN_COST_BYTES = 4 << 20
LARGEST_BUNDLE_BYTES = 128 << 20


class Sources:
    _session: Session
    _batch_size: int

    @property
    def defaultParallelism(self) -> int:
        return self._session.engine.parallelism()

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def _rdd(self, label: str, origin: Plan | Callable[[], Plan]) -> RDD[Any]:
        return RDD(cast("SparkContext", self), label, origin)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """A copy of these records, in order. A range is not copied but worked out by the tasks."""
        count = self.defaultParallelism if numSlices is None else checked_partitions(int(numSlices))
        if isinstance(c, builtins.range):
            return self._rdd("range", Plan((), count, (_programs.read_range, c, count)))
        records = c if isinstance(c, list) else list(c)
        batch = max(1, min(len(records) // count, self._batch_size or LONGEST_BATCH))
        batches = math.ceil(len(records) / batch)
        cuts = [index * batches // count * batch for index in builtins.range(count + 1)]
        batcher = Batcher()
        with _closures.capturing() as captured:
            blocks = [tuple(batcher.blocks(records[start:end])) for start, end in pairwise(cuts)]
        return self._rdd(
            "parallelize", _plans.reading(_plans.table(self._session, blocks, captured))
        )

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        start, end = (0, start) if end is None else (start, end)
        return self.parallelize(builtins.range(start, end, step), numSlices)

    def emptyRDD(self) -> RDD[Any]:
        """An RDD of no partitions."""
        return self._rdd("emptyRDD", Plan((), 0, (_programs.read_nothing,)))

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        first, *others = rdds or [self.emptyRDD()]
        return first._unite(others)

    # ---- Files. A path may be a file, a folder, a glob, or several with commas between. ----

    def _at_least(self, minPartitions: int | None) -> int:
        return checked_partitions(minPartitions or self.defaultMinPartitions)

    def textFile(
        self, name: Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[str]:
        """Lines of UTF-8 without their ends. Files named *.gz, *.bz2 or *.deflate are unpacked."""
        paths, wanted = patterns(name), self._at_least(minPartitions)

        def list_files() -> Plan:
            # As in Spark, an empty file has no partition.
            files = [path for path, size in self._session.engine.list_files(paths) if size > 0]
            if not files or any(path.endswith(_formats.BEYOND_THE_ENGINE) for path in files):
                read = partial(_formats.lines_of, bool(use_unicode))
                return self._reading_each([[path] for path in files], read)
            lines = Built(self._session.engine.text([*map(os.fsencode, files)], wanted))
            return Plan([lines], lines.partitions, (_programs.read_lines, bool(use_unicode)))

        return self._rdd("textFile", list_files).setName(os.fspath(name))

    def _reading_each(
        self, shares: list[list[Any]], read: Any, kind: int = _programs.FLAT_MAP
    ) -> Plan:
        """Each partition reads the files or splits of its share."""
        table = _plans.table(self._session, [(encode(share),) for share in shares])
        return _plans.reading(table)._replace(steps=((kind, read),))

    def _from_files(
        self, label: str, path: Path, share: Callable[[Listing], list[list[Any]]], *how: Any
    ) -> RDD[Any]:
        paths = patterns(path)
        return self._rdd(
            label, lambda: self._reading_each(share(self._session.engine.list_files(paths)), *how)
        ).setName(os.fspath(path))

    def wholeTextFiles(
        self, path: Path, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        """A pair for each file: its URL and its text."""
        wanted = self._at_least(minPartitions)

        def share(files: Listing) -> list[list[str]]:
            return _formats.bundles(files, max(sum(size for _, size in files) / wanted, 1))

        read = partial(_formats.whole_text, bool(use_unicode))
        return self._from_files("wholeTextFiles", path, share, read, _programs.MAP)

    def binaryFiles(self, path: Path, minPartitions: int | None = None) -> RDD[tuple[str, bytes]]:
        """A pair for each file: its URL and its bytes."""
        wanted = max(self._at_least(minPartitions), self.defaultParallelism)

        def share(files: Listing) -> list[list[str]]:
            even = sum(size + OPEN_COST_BYTES for _, size in files) // wanted
            return _formats.bundles(files, min(max(even, OPEN_COST_BYTES), LARGEST_BUNDLE_BYTES))

        return self._from_files("binaryFiles", path, share, _formats.whole_binary, _programs.MAP)

    def binaryRecords(self, path: Path, recordLength: int) -> RDD[bytes]:
        """The files cut into records of that many bytes."""
        if recordLength < 1:
            raise ValueError(f"recordLength must be positive, not {recordLength}")
        split_bytes = max(_formats.LARGEST_SPLIT_BYTES // recordLength, 1) * recordLength

        def share(files: Listing) -> list[list[Any]]:
            return [[split] for split in _formats.splits(files, split_bytes)]

        read = partial(_formats.fixed_records, recordLength)
        return self._from_files("binaryRecords", path, share, read)

    def pickleFile(self, name: Path, minPartitions: int | None = None) -> RDD[Any]:
        """What RDD.saveAsPickleFile wrote."""
        wanted = self._at_least(minPartitions)

        def share(files: Listing) -> list[list[Any]]:
            # A tenth of slack, so that files of about the right size stay whole.
            even = math.ceil(1.1 * sum(size for _, size in files) / wanted)
            split_bytes = min(max(even, 1), _formats.LARGEST_SPLIT_BYTES)
            return [[split] for split in _formats.splits(files, split_bytes)]

        return self._from_files("pickleFile", name, share, _formats.pickled_records)

    hadoopFile = method("hadoopFile", HADOOP)
    hadoopRDD = method("hadoopRDD", HADOOP)
    newAPIHadoopFile = method("newAPIHadoopFile", HADOOP)
    newAPIHadoopRDD = method("newAPIHadoopRDD", HADOOP)
    sequenceFile = method("sequenceFile", HADOOP)
