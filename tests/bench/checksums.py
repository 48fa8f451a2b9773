"""What each workload of build/bin/bench must add up to, worked out with no engine."""

import zlib
from collections import Counter
from pathlib import Path

MODULUS = 2**63


def of_items(count: int) -> int:
    """For `latency` and `tasks`, where each job or task gives back its number."""
    return count * (count - 1) // 2


def of_words(corpus: Path) -> int:
    counts: Counter[bytes] = Counter()
    with corpus.open("rb") as text:
        while lines := text.readlines(2**18):
            counts.update(b"".join(lines).split())
    return sum(zlib.crc32(word) * count for word, count in counts.items()) % MODULUS


def of_pairs(count: int) -> int:
    return sum(i * 2654435761 % 2**32 * i for i in range(count)) % MODULUS
