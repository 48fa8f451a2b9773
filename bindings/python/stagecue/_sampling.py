"""Steps that draw by chance. The seed and the partition's number decide what they draw."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping
from itertools import count, islice, repeat
from operator import itemgetter
from typing import Any

from stagecue._native import portable_hash

_WORD = (1 << 64) - 1


def choose_seed(seed: int | None) -> int:
    return random.getrandbits(63) if seed is None else seed


def _generator(seed: int, index: int) -> random.Random:
    return random.Random(f"{seed}/{index}")


def _copies(chance: random.Random, replacing: bool, fraction: float) -> int:
    if not replacing:
        return chance.random() < fraction
    # The arrivals of a Poisson process within that time.
    copies, time = 0, chance.expovariate(1)
    while time < fraction:
        copies, time = copies + 1, time + chance.expovariate(1)
    return copies


def sample(
    replacing: bool, fraction: float, seed: int, index: int, records: Iterator[Any]
) -> Iterator[Any]:
    chance = _generator(seed, index)
    for record in records:
        if copies := _copies(chance, replacing, fraction):
            yield from repeat(record, copies)


def sample_by_key(
    replacing: bool, fractions: Mapping[Any, float], seed: int, index: int, pairs: Iterator[Any]
) -> Iterator[Any]:
    chance = _generator(seed, index)
    for key, value in pairs:
        yield from repeat((key, value), _copies(chance, replacing, fractions[key]))


def share(low: float, high: float, seed: int, index: int, records: Iterator[Any]) -> Iterator[Any]:
    draw = _generator(seed, index).random
    return (record for record in records if low <= draw() < high)


def reservoir(size: int, index: int, records: Iterator[Any]) -> tuple[int, list[Any]]:
    """Count the records and keep a uniform sample, leaping over those that would not be kept."""
    chance, counter = _generator(0, index), count()
    counted = map(itemgetter(0), zip(records, counter, strict=False))
    kept = list(islice(counted, size))
    threshold, found = 1.0, kept if len(kept) == size else []
    while found:
        threshold *= math.exp(-chance.expovariate(size))
        leap = int(chance.expovariate(-math.log1p(-threshold)))
        if found := list(islice(counted, leap, leap + 1)):
            kept[chance.randrange(size)] = found[0]
    return next(counter), kept


def positions(replacing: bool, wanted: int, sizes: list[int], seed: int) -> list[tuple[int, int]]:
    """Draw places among all records, in random order, as a partition and an offset in it."""
    from bisect import bisect_right
    from itertools import accumulate

    starts = [0, *accumulate(sizes)]
    chance, places = _generator(seed, -1), range(starts[-1])
    if replacing:
        drawn = [chance.choice(places) for _ in range(wanted if places else 0)]
    else:
        drawn = chance.sample(places, min(wanted, len(places)))
    return [(index := bisect_right(starts, at) - 1, at - starts[index]) for at in drawn]


# ---- HyperLogLog ----


def sketch(bits: int, records: Iterator[Any]) -> dict[int, int]:
    """For each register that is not 0, the longest run of leading zeros plus one."""
    registers: dict[int, int] = {}
    for record in records:
        mixed = portable_hash(record) + 0x9E3779B97F4A7C15 & _WORD  # SplitMix64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _WORD
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _WORD
        rest, register = divmod(mixed ^ mixed >> 31, 1 << bits)
        rank = 65 - bits - rest.bit_length()
        if rank > registers.get(register, 0):
            registers[register] = rank
    return registers


def merge_sketches(first: dict[int, int], second: dict[int, int]) -> dict[int, int]:
    for register, rank in second.items():
        first[register] = max(rank, first.get(register, 0))
    return first


def estimate(bits: int, registers: dict[int, int]) -> int:
    size = 1 << bits
    zeros = size - len(registers)
    harmonic = zeros + sum(2.0**-rank for rank in registers.values())
    raw = 0.7213 / (1 + 1.079 / size) * size * size / harmonic
    return round(size * math.log(size / zeros) if zeros and raw <= 2.5 * size else raw)
