"""The examples and the benchmark program, run as a user runs them."""

import json
import os
import subprocess
import tempfile
import unittest
import zlib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEXTS = sorted(str(path) for path in ROOT.glob("engine/*/*.c"))


def run(program, *arguments, status=0):
    command = [Path(os.environ["PROGRAMS"]) / program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=120)
    assert done.returncode == status, (done.returncode, done.stderr.decode())
    return done


def shell(script, *arguments):
    command = ["sh", "-c", script, "sh", *arguments]
    return subprocess.check_output(command, env={**os.environ, "LC_ALL": "C"})


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, contents):
        (self.folder / "in").write_bytes(contents)
        return self.folder / "in"


class Examples(InFolder):
    def test_wordcount_agrees_with_the_shell(self):
        files = [*TEXTS, self.write(b"caf\xc3\xa9\x0bnul\x00byte\x0c\r\n\tlast")]
        script = """cat "$@" | tr -s '[:space:]' '\\n' | grep -a . | sort | uniq -c"""
        wanted = [line.split() for line in shell(script, *files).splitlines()]
        for master in "local", "local[3]":
            done = run("wordcount", "--master", master, *files)
            got = [line.split(b"\t")[::-1] for line in done.stdout.splitlines()]
            self.assertEqual(sorted(got), sorted(wanted))
            self.assertEqual(done.stderr, b"")

    def test_wordcount_shows_its_stages_on_request(self):
        done = run("wordcount", "--stages", self.write(b"a a\n"))
        self.assertEqual(done.stdout, b"a\t2\n")
        self.assertIn(b"stage 0 (split_words) finished in", done.stderr)

    def test_bad_input_exits_2_and_names_the_cause(self):
        for arguments, cause in [
            (["wordcount"], b"usage"),
            (["wordcount", "--stages", "--master", "local"], b"usage"),
            (["pagerank"], b"usage"),
            (["wordcount", "absent.txt"], b"absent.txt"),
            (["wordcount", "--master", "lokal", TEXTS[0]], b"lokal"),
            (["sort", TEXTS[0]], b"usage"),
            (["sort", TEXTS[0], self.folder], b"exists"),
            (["bench", "tasks", "--count", "many"], b"usage"),
        ]:
            done = run(*arguments, status=2)
            self.assertIn(cause, done.stderr)
            self.assertEqual(done.stdout, b"")

    def test_sort_agrees_with_the_shell(self):
        run("sort", "--conf", "stagecue.shuffle.memory=32k", *TEXTS, self.folder / "out")
        parts = sorted((self.folder / "out").glob("part-*"))
        self.assertEqual(b"".join(map(Path.read_bytes, parts)), shell('sort "$@"', *TEXTS))

    def test_a_full_disk_fails_the_sort_and_leaves_nothing(self):
        if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
            self.skipTest("no mount namespace can be made here")
        script = 'mount -t tmpfs -o size=32k none "$0" && { "$@"; echo $?; ls -A "$0"; }'
        sort = [Path(os.environ["PROGRAMS"]) / "sort", *TEXTS, self.folder / "out"]
        command = ["unshare", "-rm", "sh", "-c", script, self.folder, *sort]
        done = subprocess.run(command, capture_output=True, timeout=120)
        self.assertIn(b"No space left on device", done.stderr)
        self.assertEqual(done.stdout, b"1\n")

    def test_pagerank_agrees_with_a_plain_loop(self):
        links = [(page, page * step % 31) for page in range(30) for step in range(2, page % 5 + 2)]
        degree = Counter(source for source, _ in links)
        ranks = {page: 1.0 for link in links for page in link}
        for _ in range(10):
            received = Counter()
            for source, target in links:
                received[target] += ranks[source] / degree[source]
            ranks = {page: 0.15 + 0.85 * received[page] for page in ranks}
        done = run("pagerank", self.write(b"".join(b"%d %d\n" % link for link in links)))
        got = dict(line.split() for line in done.stdout.splitlines())
        self.assertEqual(len(got), len(ranks))
        for page, rank in got.items():
            self.assertAlmostEqual(float(rank), ranks[int(page)], places=5)

    def test_parallel_map_prints_in_order(self):
        lines = run("parallel_map").stdout.splitlines()
        self.assertEqual([int(line.split()[0]) for line in lines], list(range(1, 1001)))
        self.assertEqual(lines[26], b"27\t111")

    def test_pools_lets_the_short_job_pass_only_under_fair(self):
        lines = run("pools").stdout.decode().splitlines()
        ends = [line.split()[1] for line in lines if line.endswith("has finished")]
        self.assertEqual(ends, ["batch", "interactive", "interactive", "batch"])

    def test_retries_rescues_all_but_the_hopeless_task(self):
        lines = run("retries").stdout.decode().splitlines()
        self.assertEqual([line.split()[3] for line in lines[:3]], ["1", "3", "2"])
        self.assertRegex(lines[3], "^download 3 failed: .*there is no such file")


class Bench(InFolder):
    def checksum(self, *arguments):
        line = json.loads(run("bench", *arguments).stdout)
        self.assertEqual((line["engine"], line["workload"]), ("stagecue local[2]", arguments[0]))
        return line["checksum"]

    def test_each_workload_has_the_checksum_of_its_input(self):
        self.assertEqual(self.checksum("cold"), 1)
        self.assertEqual(self.checksum("latency", "--count", 20), 190)
        self.assertEqual(self.checksum("tasks", "--count", 1000), 499500)
        pairs = sum(i * 2654435761 % 2**32 * i for i in range(5000))
        self.assertEqual(self.checksum("sort", "--count", 5000), pairs)
        words = 2 * zlib.crc32(b"to") + zlib.crc32(b"be")
        self.assertEqual(self.checksum("wordcount", "--corpus", self.write(b"to be\nto\n")), words)
