"""--resume, and the journal behind it."""

import os
import shutil

from desk import GATE, LOG, Desk

JOURNAL = ".stagecue/job.yaml/stages/each/journal"


class Resume(Desk):
    def resume(self, *flags, **options):
        return self.go("--resume", *flags, **options).stdout.split(), self.take_log()

    def test_after_a_failure_only_the_rest_runs(self):
        self.job(
            each={"foreach": [1, 1, 2, 3], "run": f"{LOG}; echo $ITEM; [ $ITEM != 2 -o -e ok ]"},
            all={"reads": "each", "partitions": 1, "run": f"{LOG}; paste -sd,"},
        )
        self.go(master="local[1]", status=1)
        self.assertEqual(self.take_log()[:3], ["each 1", "each 1", "each 2"])
        self.write("ok", "")
        self.assertEqual(self.resume(), (["1,1,2,3"], ["all", "each 2", "each 3"]))
        self.assertEqual(self.resume(), (["1,1,2,3"], []))
        self.go()
        self.assertEqual(len(self.take_log()), 5)

    def test_after_the_driver_is_killed_only_the_rest_runs(self):
        self.job(each={"foreach": [1, 2, 3], "run": f"[ $ITEM = 3 ] && {GATE}; {LOG}; echo $ITEM"})
        run = self.begin()
        self.assertEqual([run.stdout.readline(), run.stdout.readline()], ["1\n", "2\n"])
        self.assertIn("still using", self.go("--resume", status=2).stderr)
        run.kill()
        run.wait()
        self.take_log()
        self.write("open", "")
        printed, ran = self.resume()
        self.assertEqual((printed, set(ran)), (["1", "2", "3"], {"each 3"}))

    def test_a_changed_item_command_or_variable_runs_again(self):
        def job(items, tail="", value="a"):
            self.job(
                each={"foreach": items, "run": f"{LOG}; echo $ITEM{tail}", "env": {"V": value}},
                next={"after": "each", "run": LOG},
            )

        job([1, 2])
        self.resume()
        job([3, 2, 1])
        self.assertEqual(self.resume()[1], ["each 3", "next"])
        for change in {"tail": " x"}, {"value": "b"}, {}:
            job([2], **change)
            self.assertEqual(self.resume()[1], ["each 2", "next"])

    def test_a_changed_file_runs_again_what_reads_it(self):
        self.write("in/a", "1\n")
        self.write("in/b", "2\n")
        self.job(
            each={"foreach": {"glob": "in/*"}, "run": f"{LOG}; cat $ITEM"},
            sum={"input": "in", "partitions": 1, "run": f"{LOG}; paste -sd+"},
        )
        self.resume()
        self.write("in/b", "22\n")
        self.assertEqual(self.resume(), (["1", "22", "1+22"], ["each in/b", "sum"]))

    def test_a_committed_output_is_kept_on_any_master_until_it_would_change(self):
        self.write("in", "".join(f"{n}\n" for n in range(3000)))
        self.job(copy={"input": "in", "run": f"{LOG}; cat", "output": "out"})
        self.resume()
        marker = (self.folder / "out/_SUCCESS").stat()
        self.assertEqual(self.resume(master="local[5]"), ([], []))
        self.assertEqual((self.folder / "out/_SUCCESS").stat(), marker)
        shutil.rmtree(self.folder / "out")
        self.assertEqual(self.resume(), ([], []))
        self.assertEqual(self.lines("out/part-00000")[:2], ["0", "1"])

        self.write("out/part-00000", "edited")
        self.assertEqual(self.resume("--overwrite"), ([], ["copy"]))
        self.write("in", "new\n")
        self.assertIn("--overwrite", self.go("--resume", status=2).stderr)
        self.resume("--overwrite")
        self.assertEqual(self.lines("out/part-00000"), ["new"])

    def test_a_shuffle_of_lines_that_vary_is_never_half_of_each_run(self):
        self.job(
            deal={"deterministic": False, "run": f"{LOG}; seq 100 | sed s/^/$(cat salt)-/"},
            take={
                "reads": "deal",
                "shuffle": 2,
                "run": "[ $STAGECUE_PARTITION = 0 -o $(cat salt) = new ] && cut -d- -f2",
            },
        )
        self.write("salt", "old")
        self.assertNotEqual(self.go("--keep-going", status=1).stdout, "")
        self.write("salt", "new")
        printed, _ = self.resume()
        self.assertEqual(sorted(map(int, printed)), list(range(1, 101)))
        self.assertEqual(self.resume(), (printed, []))

    def test_a_torn_or_damaged_journal_loses_only_its_end(self):
        self.job(each={"foreach": [1, 2, 3], "run": f"{LOG}; echo $ITEM"})
        self.resume(master="local[1]")
        whole = (self.folder / JOURNAL).read_bytes()
        everything = ["each 1", "each 2", "each 3"]
        for journal, again in [
            (whole[:-1], ["each 3"]),
            (whole[:-40], ["each 3"]),
            (whole[:-2] + b"9\n", ["each 3"]),
            (whole + bytes(100), []),
            (whole[:30], everything),
            (whole[:5], everything),
            (bytes(len(whole)), everything),
            (b"", everything),
        ]:
            self.write(JOURNAL, journal)
            self.assertEqual(self.resume(), (["1", "2", "3"], again))
            self.assertEqual(self.resume()[1], [])

    def test_stdout_that_a_power_cut_has_zeroed_is_made_again(self):
        self.job(each={"foreach": [1000, 2000], "run": f"{LOG}; seq $ITEM"})
        printed, _ = self.resume()
        [file] = (self.folder / JOURNAL).parent.glob("1-*")
        before = file.stat()
        file.write_bytes(bytes(before.st_size))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.resume(), (printed, ["each 2000"]))

    def test_a_journal_of_another_version_is_refused(self):
        self.job(each={"run": LOG})
        self.write(JOURNAL, "stagecue journal 2\n")
        self.assertIn("no journal of this version", self.go("--resume", status=2).stderr)
        self.go()

    def test_only_the_run_that_can_be_resumed_says_so(self):
        self.job(each={"run": f"mkdir first && {GATE}; false"})
        first = self.begin()
        self.until((self.folder / "first").exists)
        self.assertIn("job.yaml.2/logs. --resume does not read", self.go(status=1).stderr)
        self.write("open", "")
        self.assertIn("job.yaml/logs, and --resume goes on", self.finish(first, 1).stderr)

    def test_state_can_be_kept_elsewhere(self):
        self.job(each={"run": LOG})
        self.assertEqual(self.resume("--state", "else")[1], ["each"])
        self.assertEqual(self.resume("--state", "else")[1], [])
        self.assertFalse((self.folder / ".stagecue").exists())
