"""What stages read, run and give."""

import collections
import gzip
import os
import shutil
import signal

from desk import CLUSTER, GATE, LOG, ROOT, Desk


class Stages(Desk):
    def test_a_shuffle_gives_the_same_counts_on_every_master(self):
        words = [f"w{n * n % 37}" for n in range(3000)]
        self.write("in/a", "\n".join(words[:1000]))
        self.write("in/b.gz", gzip.compress("\r\n".join(words[1000:]).encode()))
        self.write("in/_SUCCESS", "never read")
        self.job(
            read={"input": "in", "run": "cat"},
            count={"reads": "read", "shuffle": 3, "run": "uniq -c", "output": "out/counts"},
        )
        url, key, _ = self.tcp_master()
        slots = "--conf=stagecue.executor.slots=processes"
        for master, *flags in ["local[2]"], [CLUSTER], [url, key], ["local[2]", slots]:
            with self.subTest(master):
                self.assertEqual(self.go("--overwrite", *flags, master=master).stdout, "")
                parts = ["part-00000", "part-00001", "part-00002"]
                self.assertEqual(
                    sorted(os.listdir(self.folder / "out/counts")), ["_SUCCESS", *parts]
                )
                rows = [row.split() for part in parts for row in self.lines(f"out/counts/{part}")]
                self.assertCountEqual(
                    [(word, int(count)) for count, word in rows], collections.Counter(words).items()
                )
                self.assertEqual(os.listdir(self.folder / "out"), ["counts"])

    def test_lines_with_one_first_field_meet_in_one_partition_in_order(self):
        self.job(
            pairs={"foreach": [3, 1, 2], "run": 'printf "k%s\\t$ITEM\\n" 1 2 3 4 5 6; printf k1'},
            meet={"reads": "pairs", "shuffle": 4, "run": 'sed "s/^/$STAGECUE_PARTITION /"'},
        )
        rows = self.go().stdout.splitlines()
        self.assertEqual((len(rows), rows), (21, sorted(rows)))
        self.assertEqual(len({tuple(row.split()[:2]) for row in rows}), 6)

    def test_items_and_file_names_stay_text(self):
        items = ["a b", "it's", '"q"', "$(touch pwned)", "`x`;*", "two\nlines", "é", "-n", ""]
        self.job(show={"foreach": items, "run": 'printf "<%s>\\n" "$ITEM"'})
        self.assertEqual(self.go().stdout, "".join(f"<{item}>\n" for item in items))
        for name in items[:-1]:
            self.write(f"odd [dir]/files/{name}", name)
        self.job("odd [dir]/job.yaml", cat={"foreach": {"glob": "files/*"}, "run": 'cat "$ITEM"'})
        printed = self.stagecue("run", "odd [dir]/job.yaml").stdout
        self.assertEqual(printed, "".join(f"{name}\n" for name in sorted(items[:-1])))
        self.assertEqual(list(self.folder.rglob("pwned")), [])

    def test_a_file_that_several_patterns_match_runs_once(self):
        for name in "a.txt", "a.log", "b.txt":
            self.write(name, "")
        self.job(each={"foreach": {"glob": ["*.txt", "{a,a}.*", "b.txt"]}, "run": "echo $ITEM"})
        self.assertEqual(self.go().stdout.split(), ["a.txt", "b.txt", "a.log"])

    def test_a_pattern_never_gives_the_folder_itself_or_its_parent(self):
        self.write("in/.hidden", "")
        self.job(each={"foreach": {"glob": "in/.*"}, "run": "echo $ITEM"})
        self.assertEqual(self.go().stdout, "in/.hidden\n")

    def test_partitions_print_in_order_whichever_ends_first(self):
        wait = f'[ "$ITEM" = 0 ] && {GATE}; [ "$ITEM" = 3 ] && touch open; printf $ITEM'
        self.job(numbers={"foreach": {"range": 4}, "run": wait}, last={"run": "echo end"})
        self.assertEqual(self.go(master="local[3]").stdout, "0\n1\n2\n3\nend\n")

    def test_a_stage_with_several_readers_runs_once(self):
        self.job(
            source={"partitions": 2, "run": f"{LOG}; echo s$STAGECUE_PARTITION"},
            upper={"reads": "source", "run": "tr s S"},
            both={"reads": ["source", "upper"], "partitions": 1, "run": "paste -sd,"},
        )
        self.assertEqual(self.go().stdout, "s0,s1,S0,S1\n")
        self.assertEqual(self.take_log(), ["source", "source"])

    def test_input_is_listed_after_the_stages_before_it(self):
        self.job(
            read={"after": ["make"], "input": "*.txt", "partitions": 1, "run": "paste -sd,"},
            make={"foreach": ["a", "b", "c"], "run": 'echo "$ITEM" > "$ITEM.txt"; echo unseen'},
        )
        self.assertEqual(self.go().stdout, "a,b,c\n")

    def test_more_partitions_deal_the_lines_out(self):
        self.job(all={"run": "seq 9"}, some={"reads": "all", "partitions": 3, "run": "wc -l"})
        self.assertEqual(self.go().stdout.split(), ["3", "3", "3"])

    def test_no_items_give_an_empty_result(self):
        self.job(
            none={"foreach": [], "run": "false", "output": "out"},
            count={"reads": "none", "run": "wc -l"},
        )
        self.assertEqual(self.go().stdout.strip(), "0")
        self.assertEqual(os.listdir(self.folder / "out"), ["_SUCCESS"])

    def test_large_streams_pass_and_a_reader_may_stop_early(self):
        self.job(
            make={"run": "seq 400000"},
            echo={"reads": "make", "run": "tee /dev/stderr"},
            copy={"reads": "echo", "run": "cat", "output": "out"},
            first={"reads": "copy", "run": "head -2"},
            deaf={"reads": "copy", "run": "yes | head -1"},
            sorted={"reads": "copy", "shuffle": 1, "run": "head -2"},
        )
        self.assertEqual(self.go().stdout, "1\n2\ny\n1\n10\n")
        numbers = [str(n) for n in range(1, 400001)]
        self.assertTrue(self.lines("out/part-00000") == numbers)
        self.assertTrue(self.lines(".stagecue/job.yaml/logs/echo/0.0.log") == numbers)

    def test_part_files_hold_the_very_bytes(self):
        sizes = [0, 1, 2048, 2049, 70000]
        data = self.write("data", bytes(range(256)) * 300).read_bytes()
        self.job(cut={"foreach": sizes, "run": "head -c $ITEM data", "output": "out"})
        self.go()
        for number, size in enumerate(sizes):
            self.assertEqual((self.folder / f"out/part-{number:05}").read_bytes(), data[:size])

    def test_a_command_gets_its_environment_and_its_resources(self):
        show = "echo $STAGECUE_STAGE $STAGECUE_PARTITION $STAGECUE_ATTEMPT $A $CUDA_VISIBLE_DEVICES"
        self.environment["A"] = "outer"
        self.job(gpu={"run": show, "env": {"A": "$HOME"}, "resources": {"gpu": 2}, "cpus": 2})
        result = self.go("--conf", "stagecue.executor.resources=gpu=4,5")
        self.assertEqual(result.stdout, "gpu 0 0 $HOME 4,5\n")
        self.assertIn("gpu", self.go(status=1).stderr.splitlines()[-2])

    def test_a_command_starts_with_no_signal_blocked_or_ignored(self):
        self.job(signals={"run": "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"})
        ignoring = self.begin(preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_IGN))
        for result in self.finish(ignoring), self.go(master=CLUSTER):
            masks = [int(mask, 16) for mask in result.stdout.split()[1::2]]
            self.assertEqual([mask & 0x7FFFFFFF for mask in masks], [0, 0])

    def test_commands_go_to_the_host_that_they_prefer(self):
        self.job(
            both={
                "foreach": [1, 2],
                "run": "touch $STAGECUE_HOST; until [ -e host1 -a -e host2 ]; do sleep 0.02; done",
            },
            where={
                "after": "both",
                "foreach": {"range": 4},
                "prefer": "host2",
                "run": "echo $STAGECUE_HOST",
            },
        )
        result = self.go("--conf", "spark.locality.wait=1h", master=CLUSTER)
        self.assertEqual(result.stdout, "host2\n" * 4)

    def test_only_a_stage_that_allows_it_is_speculated(self):
        flags = ["--conf=spark.speculation.quantile=0.5", "--conf=spark.speculation.multiplier=1"]
        slow = 'if [ "$ITEM$STAGECUE_ATTEMPT" = slow0 ]; then sleep %s; fi; echo $STAGECUE_ATTEMPT'
        self.job(safe={"foreach": ["slow", "quick"], "speculate": True, "run": slow % 300})
        self.assertEqual(self.go(*flags, master=CLUSTER).stdout, "1\n0\n")
        self.job(plain={"foreach": ["slow", "quick"], "run": slow % 0.7})
        result = self.go(*flags, "--conf=spark.speculation=true", master=CLUSTER)
        self.assertEqual(result.stdout, "0\n0\n")

    def test_a_million_items_begin_without_delay_and_stop_with_their_reader(self):
        self.job(many={"foreach": {"range": 1000000}, "run": "echo $ITEM"})
        run = self.begin()
        self.assertEqual(run.stdout.readline(), "0\n")
        run.stdout.close()
        self.assertEqual(run.wait(60), 128 + signal.SIGPIPE)

    def test_the_examples_run(self):
        for folder in "examples", "docs":
            ignored = shutil.ignore_patterns(".stagecue", "out")
            shutil.copytree(ROOT / folder, self.folder / folder, ignore=ignored)
        self.assertIn(" the\n", self.stagecue("run", "examples/jobs/words.yaml").stdout)
        visits = self.stagecue("run", "examples/jobs/visits.yaml").stdout.split()[::2]
        self.assertEqual(sum(map(int, visits)), 5000)
        sizes = [path.stat().st_size for path in (ROOT / "examples").glob("*.c")]
        total = self.stagecue("run", "examples/jobs/checksums.yaml").stdout
        self.assertEqual(total, f"{len(sizes)} files, {sum(sizes)} bytes\n")
