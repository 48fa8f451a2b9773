"""`stagecue simulate` and fault plans, as a user runs them."""

import os
import re
import socket
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

MASTERS = ["local", "local[3]", "local-cluster[2,1,1024]", "sim[3,2]"]
WORDS = [f"word{number * number % 101}" for number in range(5000)]


def path_of(program):
    return str(Path(os.environ["PROGRAMS"]) / program)


def run(program, *arguments):
    command = [path_of(program), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def simulate(*arguments):
    return run("stagecue", "simulate", *arguments)


class Simulate(unittest.TestCase):
    def test_a_seed_gives_the_same_line_alone_in_a_sweep_and_traced(self):
        lines = simulate("--seed", "5", "--runs", "20").stdout.splitlines()
        self.assertEqual(len({line.split()[-1] for line in lines}), 20)
        self.assertEqual(simulate("--seed", "24").stdout.splitlines(), lines[-1:])
        trace = simulate("--seed", "24", "--trace").stdout.splitlines()
        self.assertEqual(trace[-1], lines[-1])
        self.assertTrue(any("tasks > backend LAUNCH(" in line for line in trace))

    def test_a_sweep_reaches_every_fault_and_path(self):
        reached = Counter()
        for first in range(1, 3000, 100):
            summary = simulate("--seed", str(first), "--runs", "100").stderr
            for count, name in re.findall(r"^ +(\d+)  (.+)$", summary, re.MULTILINE):
                reached[name] += int(count)
            if all(reached.values()):
                break
        self.assertGreater(len(reached), 30)
        self.assertEqual([name for name, count in reached.items() if count == 0], [])

    def test_a_job_of_a_given_size_runs(self):
        line = simulate("--executors", "50", "--tasks", "2000").stdout
        self.assertIn("clean, 2000 tasks", line)

    def test_bad_usage_is_refused(self):
        for arguments in ["--seed", "x"], ["--runs", "0"], ["--runs"], ["--tasks", "5"], ["7"]:
            refused = simulate(*arguments)
            self.assertEqual((refused.returncode, refused.stdout), (2, ""), arguments)


class Plans(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for part in range(4):
            (self.folder / f"{part}.txt").write_text("\n".join(WORDS[part::4]))

    def count_words(self, master, setting, *flags):
        flags = "--master", master, "--conf", f"stagecue.faults.{setting}", *flags
        return run("wordcount", *flags, str(self.folder / "*.txt"))

    def faults_of_a_right_count(self, master, setting, *flags):
        counted = self.count_words(master, setting, *flags)
        self.assertEqual(counted.returncode, 0, counted.stderr)
        expected = [f"{word}\t{count}" for word, count in Counter(WORDS).items()]
        self.assertCountEqual(counted.stdout.splitlines(), expected)
        return counted.stderr

    def test_seeded_faults_leave_the_result_alone_on_every_master(self):
        for master in MASTERS:
            for seed in range(4):
                with self.subTest(master=master, seed=seed):
                    said = self.faults_of_a_right_count(master, f"seed={seed}")
                    self.assertIn("injected fault: ", said)

    def test_each_sentence_of_a_file_strikes_on_every_master(self):
        plan = self.folder / "plan"
        plan.write_bytes(
            b"\xef\xbb\xbf# As Windows saves it\r\n"
            b"Fail task 1 of stage 0 5 times.\r\n"
            b"stall an executor for 5ms when stage 0 starts\r\n"
            b"kill an executor when stage 0 is half done\r\n"
            b"wipe an executor when stage 0 is done"
        )
        for master in MASTERS:
            with self.subTest(master=master):
                said = self.faults_of_a_right_count(master, f"file={plan}")
                self.assertEqual(said.count("injected fault: failed task 1 of stage 0"), 5)
                for deed in "stalled", "killed", "wiped":
                    self.assertEqual(said.count(f"injected fault: {deed}"), 1)
                self.assertNotIn("warning", said)

    def test_lost_blocks_use_up_no_attempts_of_a_stage(self):
        plan = "plan=wipe executor 1 when stage 0 is done"
        limit = "--conf", "spark.stage.maxConsecutiveAttempts=1"
        self.assertIn("injected fault: wiped", self.faults_of_a_right_count("local", plan, *limit))

    def start_stagecue(self, *arguments):
        process = subprocess.Popen([path_of("stagecue"), *arguments], stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def test_a_plan_reaches_a_hosted_backend_and_an_executor_started_by_hand(self):
        run("stagecue", "keygen", str(self.folder / "key"))
        key = "--conf", f"stagecue.keyFile={self.folder}/key"
        hosted = *key, "--conf", f"stagecue.endpoint.backend=ipc://{self.folder}/backend"
        with socket.create_server(("127.0.0.1", 0)) as unused:
            address = f"127.0.0.1:{unused.getsockname()[1]}"
        self.start_stagecue("actor", "backend", *hosted)
        self.start_stagecue("executor", "--driver", address, *key, "--", path_of("wordcount"))
        plan = self.folder / "plan"
        plan.write_text("kill executor 1 when stage 0 is half done # ${no.such.key}\n")
        said = self.faults_of_a_right_count(f"tcp://{address}", f"file={plan}", *hosted)
        self.assertIn("injected fault: killed executor 1", said)

    def test_a_run_that_injected_nothing_says_so(self):
        said = self.faults_of_a_right_count("local[2]", "plan=kill executor 7 when stage 0 starts")
        self.assertIn("'kill executor 7 when stage 0 starts' never struck", said)
        self.assertIn("no fault was injected", said)

    def test_a_bad_or_missing_plan_is_refused_before_anything_runs(self):
        plan = self.folder / "plan"
        missing = self.count_words("local", f"file={plan}")
        self.assertIn("cannot read the fault plan", missing.stderr)
        plan.write_text("fail task 1 of stage 0\nkill executor two when stage 1 starts\n")
        refused = self.count_words("local", f"file={plan}")
        self.assertEqual((refused.returncode, refused.stdout), (2, ""))
        self.assertIn(f"{plan}:2: expected an executor's number", refused.stderr)

    def test_the_example_finds_the_unsafe_task_and_no_other(self):
        for master in MASTERS:
            lines = run("unsafe_task", "--master", master).stdout.splitlines()
            unsafe = [line.split(":")[0] for line in lines if "not safe" in line]
            self.assertEqual((len(lines), unsafe), (4, ["append_payment, with faults"]), master)
