"""Measures stagecue on two slots, beside JVM Spark unless a row names another peer.

Spark's programs and the corpus come from ../shared/bench. Without that folder stagecue runs alone,
and the word counts need --corpus. Use an idle machine.
"""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import checksums
import commands
import engines
import monitoring
import python_rows
from engines import PROGRAMS, REFERENCE, SPARK, WORK, Run, Workload

CLUSTER = "local-cluster[2,1,1024]"
PAIR_BYTES = 16
SORTED_PAIRS = 2_000_000
PEAK_GOAL_MB = 256
ROW = "{:<30} {:>32} {:>28} {:>8}  {}"


@dataclass(frozen=True)
class Figure:
    median: float
    least: float
    most: float

    def text(self, unit: str) -> str:
        digits = 0 if self.median >= 100 else 1 if self.median >= 10 else 3
        median, least, most = (f"{n:,.{digits}f}" for n in (self.median, self.least, self.most))
        return f"{median} {unit} ({least}-{most})"


@functools.cache
def repeat(command: tuple[str, ...], checksum: int, runs: int) -> list[Run]:
    return [engines.run(list(command), checksum) for _ in range(runs)]


def rate(work: Workload, run: Run) -> float:
    return (work.count or 0) / run.seconds


def work_ms(_: Workload, run: Run) -> float:
    return run.seconds * 1000


def wall_ms(_: Workload, run: Run) -> float:
    return run.wall_seconds * 1000


def peak_mb(_: Workload, run: Run) -> float:
    return run.peak_mb


@dataclass(frozen=True)
class Suite:
    runs: int
    scale: float
    given_corpus: Path | None

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def verdict(self, met: bool, goal: str) -> str:
        """The goals are for the full sizes; below them, the JVM has not even warmed up."""
        return f"{'met' if met else 'MISSED'}: {goal}" if self.scale >= 1 else "not judged"

    def items(self, name: str, count: int, master: str = "local[2]") -> Workload:
        count = self.scaled(count)
        return Workload(name, checksums.of_items(count), count, master=master)

    @functools.cached_property
    def words(self) -> Workload:
        megabytes = self.scaled(100)
        corpus = self.given_corpus or WORK / f"corpus-{megabytes}.txt"
        if self.given_corpus is None and not corpus.exists():
            if not REFERENCE.is_dir():
                sys.exit(f"the word counts need --corpus FILE, since {REFERENCE} is absent")
            partial = corpus.with_suffix(".partial")
            writer = REFERENCE / "corpus.py"
            subprocess.run([sys.executable, writer, partial, str(megabytes)], check=True)
            partial.rename(corpus)
        return Workload("wordcount", checksums.of_words(corpus), corpus=corpus.resolve())

    def compare(
        self,
        title: str,
        value: Callable[[Workload, Run], float],
        goal: float,
        ours: Workload,
        theirs: Workload | None = None,
        peer: Callable[[Workload], list[str]] = engines.spark_command,
    ) -> None:
        """Prints a row. The peer runs `theirs` where another task count suits it."""

        def measure(command: Callable[[Workload], list[str]], work: Workload) -> Figure:
            runs = repeat(tuple(command(work)), work.checksum, self.runs)
            values = [value(work, run) for run in runs]
            return Figure(statistics.median(values), min(values), max(values))

        unit = "/s" if value is rate else "MB" if value is peak_mb else "ms"
        stagecue = measure(engines.stagecue_command, ours)
        if peer is engines.spark_command and not SPARK.exists():
            print(ROW.format(title, stagecue.text(unit), "not run", "", ""))
            return
        other = measure(peer, theirs or ours)
        ratio = stagecue.median / other.median if value is rate else other.median / stagecue.median
        outcome = self.verdict(ratio >= goal, f"{goal}x")
        print(ROW.format(title, stagecue.text(unit), other.text(unit), f"{ratio:.2f}x", outcome))

    def cold(self) -> None:
        self.compare("start to exit", wall_ms, 200, Workload("cold", 1))

    def latency(self) -> None:
        self.compare("one-task job", work_ms, 40, self.items("latency", 1500))

    def tasks(self) -> None:
        ours, theirs = self.items("tasks", 1_000_000), self.items("tasks", 15_000)
        self.compare("no-op tasks", rate, 200, ours, theirs)
        self.compare("  beside the floor", rate, 0.5, ours, peer=engines.floor_command)

    def unqueued(self) -> None:
        ours = replace(self.items("tasks", 30_000), conf="stagecue.lookahead=0")
        self.compare("no-op tasks, no lookahead", rate, 6, ours, self.items("tasks", 15_000))

    def cluster(self) -> None:
        ours, theirs = self.items("tasks", 1_000_000, CLUSTER), self.items("tasks", 15_000, CLUSTER)
        self.compare("no-op tasks, local-cluster", rate, 200, ours, theirs)
        self.compare("  beside the floor", rate, 0.5, ours, peer=engines.floor_command)

    def wordcount(self) -> None:
        self.compare(f"word count, {size_text(self.words)}", work_ms, 8, self.words)
        self.compare("  its peak memory", peak_mb, 8, self.words)

    def sort(self) -> None:
        """Spark's program has one size, so this row does not scale."""
        pairs = Workload("sort", checksums.of_pairs(SORTED_PAIRS))
        self.compare(f"sort, {SORTED_PAIRS:,} pairs", work_ms, 8, pairs)
        self.compare("  its peak memory", peak_mb, 8, pairs)

    def python(self, name: str) -> None:
        if not REFERENCE.is_dir():
            print(f"{name}: not run, since {REFERENCE} is absent")
            return
        rows = python_rows.compare(name, self.runs, self.scaled, lambda: self.words.corpus)
        for title, unit, ours, theirs, ratio, goal in rows:
            outcome = self.verdict(ratio >= goal, f"{goal}x") if goal else ""
            figures = Figure(*ours).text(unit), Figure(*theirs).text(unit)
            print(ROW.format(f"Python {title}", *figures, f"{ratio:.1f}x", outcome))

    def under_budget(self, title: str, work: Workload) -> None:
        work = replace(work, conf="stagecue.shuffle.memory=128m")
        run = engines.run(engines.stagecue_command(work), work.checksum)
        figures = f"{run.seconds:.2f} s, peak {run.peak_mb:.0f} MB"
        outcome = self.verdict(run.peak_mb < PEAK_GOAL_MB, f"under {PEAK_GOAL_MB} MB")
        print(ROW.format(f"{title}, {size_text(work)}", figures, "", "", outcome))

    def memory(self) -> None:
        """The word count of ten copies of the corpus, and a sort of as many bytes."""
        assert self.words.corpus is not None
        large = WORK / "corpus-tenfold.txt"
        try:
            with large.open("wb") as out:
                for _ in range(10):
                    with self.words.corpus.open("rb") as text:
                        shutil.copyfileobj(text, out)
                    out.write(b"\n")
            checksum = self.words.checksum * 10 % checksums.MODULUS
            self.under_budget("word count", Workload("wordcount", checksum, corpus=large))
        finally:
            large.unlink()
        count = self.scaled(10**9 // PAIR_BYTES)
        self.under_budget("sort", Workload("sort", checksums.of_pairs(count), count))

    def shell(self) -> None:
        count = self.scaled(2000)
        figures = {
            name: Figure(statistics.median(values), min(values), max(values))
            for name, values in commands.rates(count, self.runs).items()
        }
        ours = figures["stagecue"]
        for name, (_, most) in commands.PEERS.items():
            ratio = ours.median / figures[name].median
            outcome = self.verdict(ratio >= 1 / most, f"{1 / most:g}x")
            texts = ours.text("/s"), figures[name].text("/s"), f"{ratio:.2f}x"
            print(ROW.format(f"commands, beside {name}", *texts, outcome))

    def million(self) -> None:
        count = self.scaled(1_000_000)
        listed = f"[{', '.join(f'item{n}' for n in range(count))}]"
        for kind, foreach in ("range", f"{{range: {count}}}"), ("list", listed):
            delay_ms = commands.first_task_ms(foreach, self.runs)
            outcome = self.verdict(delay_ms < 1000, "under 1 s")
            print(ROW.format(f"first of {count:,}, {kind}", f"{delay_ms:.0f} ms", "", "", outcome))

    def server(self) -> None:
        jobs = self.scaled(10_000)
        (early_mb, early_files), (late_mb, late_files) = commands.server_holdings(jobs)
        figures = f"{early_mb:.1f} to {late_mb:.1f} MB, {early_files} to {late_files} fds"
        outcome = self.verdict(late_mb < 1.1 * early_mb and late_files <= early_files, "level")
        print(ROW.format(f"server, job {jobs // 10:,} to {jobs:,}", figures, "", "", outcome))

    def monitoring(self) -> None:
        print("\nmonitoring:")
        monitoring.rate_lost(self.scaled(10_000), self.runs, self.verdict)
        monitoring.large_log(self.scaled(1_150_000), self.verdict)


def size_text(work: Workload) -> str:
    size = work.corpus.stat().st_size if work.corpus else (work.count or 0) * PAIR_BYTES
    return f"{size / 1e6:,.0f} MB"


def run_program(name: str) -> None:
    print(f"\n{name}:")
    if subprocess.run([PROGRAMS / name], cwd=WORK).returncode != 0:
        print(f"{name} failed, or missed a goal")


BESIDE_SPARK = ["cold", "latency", "tasks", "unqueued", "cluster", "wordcount", "sort"]
OWN_PROGRAMS = ["costs", "scale", "shares", "transfer"]
COMMAND_LINE = ["shell", "million", "server"]
NAMES = [*BESIDE_SPARK, "memory", *COMMAND_LINE, *python_rows.ROWS, "monitoring", *OWN_PROGRAMS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size (1)")
    parser.add_argument("--corpus", type=Path, help="text to count in place of the generated one")
    parser.add_argument(
        "--no-namespace", action="store_true", help="run outside a loopback-only network namespace"
    )
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"'{name}' is none of {', '.join(NAMES)}")
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    if arguments.corpus is not None and not arguments.corpus.is_file():
        parser.error(f"{arguments.corpus} is no file")
    return arguments


def restart_in_namespace() -> None:
    if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
        sys.exit("cannot make a network namespace; --no-namespace runs without one")
    script = 'ip link set lo up && exec "$@" --no-namespace'
    os.execvp("unshare", ["unshare", "-rn", "sh", "-c", script, "sh", sys.executable, *sys.argv])


def main() -> None:
    arguments = parse_arguments()
    names = arguments.names or NAMES
    WORK.mkdir(parents=True, exist_ok=True)
    if SPARK.exists() and set(names) & set(BESIDE_SPARK):
        engines.install_spark()
    if REFERENCE.is_dir() and set(names) & set(python_rows.ROWS):
        python_rows.install()
    if "shell" in names:
        commands.install_hyperqueue()
    if not arguments.no_namespace:
        restart_in_namespace()

    suite = Suite(arguments.runs, arguments.scale, arguments.corpus)
    if set(names) - set(OWN_PROGRAMS):
        print(ROW.format(f"median of {suite.runs} (range)", "stagecue", "peer", "ratio", "goal"))
    for name in NAMES:
        if name in names and name in OWN_PROGRAMS:
            run_program(name)
        elif name in names and name in python_rows.ROWS:
            suite.python(name)
        elif name in names:
            getattr(suite, name)()


if __name__ == "__main__":
    main()
