"""The stagecue program, as a user runs it."""

import os
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REAL_POOLS = ROOT.parent / "shared" / "pools"


def stagecue(*arguments, stdin="", stdout=subprocess.PIPE):
    command = [os.environ["STAGECUE"], *arguments]
    return subprocess.run(command, input=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True)


class Commands(unittest.TestCase):
    def test_version_is_printed(self):
        self.assertRegex(stagecue("--version").stdout, r"^stagecue \d+\.\d+\.\d+\n$")

    def test_every_listed_command_has_help(self):
        listing = stagecue("--help").stdout.splitlines()
        names = [line.split()[0] for line in listing if line.startswith("  ")]
        self.assertIn("pools", names)
        for name in names:
            run = stagecue(name, "--help")
            self.assertEqual(run.returncode, 0)
            self.assertIn(f"usage: stagecue {name}", run.stdout)
            self.assertEqual(stagecue("help", name).stdout, run.stdout)

    def test_an_option_is_spelled_in_full_and_is_no_value_of_another(self):
        for arguments, complaint in [
            (["run", "job.yaml", "--over"], "--over is no option; did you mean --overwrite?"),
            (["run", "job.yaml", "--po", "a"], "--po is no option"),
            (["run", "job.yaml", "--pool", "--resume"], "--pool needs a value"),
            (["replay", "log", "--out", "--tsv"], "--out needs a value"),
            (["pools", "--json"], "--json is no option"),
            (["actor", "dag", "--quiet"], "--quiet is no option"),
            (["simulate", "--run=2"], "--run=2 is no option"),
        ]:
            run = stagecue(*arguments)
            self.assertEqual(run.returncode, 2)
            self.assertIn(complaint, run.stderr)

    def test_a_warning_is_one_line_whatever_it_quotes(self):
        run = stagecue("pools", "/dev/stdin", stdin='<a><pool name="x&#10;&#155; "/></a>')
        self.assertRegex(run.stderr, r"^[^\n]*'x\\n\\xc2\\x9b '[^\n]*\n$")

    def test_bad_usage_exits_2_with_the_usage_on_stderr(self):
        for arguments in [], ["pool"], ["pools"], ["pools", "a", "b"]:
            run = stagecue(*arguments)
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertIn("usage: stagecue", run.stderr)

    def test_output_that_is_lost_is_a_failure(self):
        with open("/dev/full", "w") as full:
            run = stagecue("--version", stdout=full)
        self.assertEqual(run.returncode, 1)
        self.assertIn("No space left", run.stderr)

    def test_the_manual_ends_with_the_table_of_settings(self):
        manual = (ROOT / "docs" / "configuration.md").read_text()
        table = manual[manual.index("\n### ", manual.index("\n## Every setting")) :]
        self.assertEqual(table, stagecue("settings").stdout, "run ./dev docs")


class Pools(unittest.TestCase):
    def test_pools_are_sorted_rows_and_warnings_go_to_stderr(self):
        xml = """<a><pool name="z"><weight>9</weight></pool>
            <pool name="z"><minshare>2</minshare></pool><pool name="a&#9;b"/></a>"""
        run = stagecue("pools", "/dev/stdin", stdin=xml)
        self.assertEqual(run.returncode, 0)
        self.assertEqual(
            run.stdout, "a&#9;b\tFIFO\t1\t0\ndefault\tFIFO\t1\t0\nz\tFIFO\t9\t0\nz\tFIFO\t1\t0\n"
        )
        self.assertIn("/dev/stdin:2: <minshare> is ignored; did you mean <minShare>?", run.stderr)

    def test_bad_input_exits_2_with_one_line_naming_the_cause(self):
        undecodable = '<?xml version="1.0" encoding="EUC-JP"?><a>\N{EURO SIGN}</a>'
        for path, xml, cause in [
            ("/dev/stdin", "<a>\n</b>", "/dev/stdin:2: Opening and ending tag mismatch"),
            ("/dev/stdin", undecodable, "/dev/stdin:1: "),
            ("missing.xml", "", "No such file"),
            ("/", "", "Is a directory"),
            ("/dev/zero", "", "larger than the limit"),
        ]:
            run = stagecue("pools", path, stdin=xml)
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertIn(cause, run.stderr)
            self.assertEqual(run.stderr.count("\n"), 1, run.stderr)

    @unittest.skipUnless(REAL_POOLS.is_dir(), "../shared/pools is absent")
    def test_real_files_give_the_pools_recorded_from_spark(self):
        files = list(REAL_POOLS.glob("*.xml"))
        self.assertTrue(files)
        for file in files:
            expected = file.with_suffix(".expected").read_text()
            self.assertEqual(stagecue("pools", file).stdout, expected, file)
