"""Job files as people write them, well or badly."""

from desk import Desk

STAGE = "stages:\n  a:\n    run: touch ran\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)

REFUSED = [
    ("", 1, "empty"),
    ("- a\n", 1, "needs `stages:`"),
    ("stage:\n  a: {run: x}\n", 1, "did you mean 'stages'?"),
    ("stages: [a]\n", 1, "'stages' is a list"),
    ("stages:\n  a: echo\n", 2, "as in {run: COMMAND}"),
    ("stages:\n  a/b: {run: x}\n", 2, "a stage's name"),
    ("stages:\n  a: {cpus: 1}\n", 2, "add `run: COMMAND`"),
    ("stages:\n  a:\n    run: [ -f x ]\n", 3, "put quotes"),
    ("stages:\n  a:\n    run: ! grep x\n", 3, "put quotes"),
    ("stages:\n  a:\n    run: echo a: b\n", 3, "`run: |`"),
    ("name:\u00a0x\n" + STAGE, 2, "Line 1 has a no-break space"),
    ("stages:\n\ta: {run: x}\n", 2, "Indent with spaces"),
    ('stages:\n  a:\n    run: "a\\0b"\n', 3, "NUL"),
    (STAGE + "    retires: 2\n", 4, "did you mean 'retries'?"),
    (STAGE + "    depends_on: b\n", 4, "choose from run, foreach"),
    (STAGE + "    retries: many\n", 4, "'retries' is 'many', but must be a whole number"),
    (STAGE + "    cpus: 0\n", 4, "from 1 to"),
    (STAGE + "    timeout: soon\n", 4, "as in 90s"),
    (STAGE + "    speculate: maybe\n", 4, "true or false"),
    (STAGE + "    env: {A-B: c}\n", 4, "no name for a variable"),
    (STAGE + "    run: again\n", 4, "given twice"),
    (STAGE + "    foreach: abc\n", 4, "{glob: PATTERN}"),
    (STAGE + "    foreach: {rnage: 3}\n", 4, "did you mean 'range'?"),
    (STAGE + "    foreach: {range: 10000001}\n", 4, "to 10000000"),
    (STAGE + "    foreach:\n    - a\n    - [b]\n", 6, "an item of foreach"),
    (STAGE + f"    foreach: [{'x' * 100001}]\n", 4, "limit of 100000 bytes"),
    (STAGE + "    foreach: {glob: []}\n", 4, "a list of one or more"),
    (STAGE + "    foreach: {glob: [a, ~/b]}\n", 4, "glob is '~/b', but ~ is not expanded"),
    (STAGE + "    input: ~/in\n", 4, "input is '~/in', but ~ is not expanded"),
    (STAGE + "    output: ~\n", 4, "output is '~', but ~ is not expanded"),
    (STAGE + "    output: out/$ITEM\n", 4, "no variable or pattern is expanded in 'output'"),
    (STAGE + "    output: out/*\n", 4, "no variable or pattern is expanded"),
    (STAGE + "    output: out/{item}\n", 4, "no variable or pattern is expanded"),
    (STAGE + "    output: null\n", 4, "put ./ before the name"),
    (STAGE + "    output: false\n", 4, "put ./ before the name"),
    (STAGE + "    env: {PATH: '$PATH:/opt'}\n", 4, "would lose what $PATH holds"),
    (STAGE + "    env: {A: '$B:${A}'}\n", 4, "would lose what $A holds"),
    (STAGE + "    output: s3://bucket/out\n", 4, "'s3://bucket/out', but must be a path"),
    (STAGE + "    output: file:/out\n", 4, "'file:/out', but must be a path"),
    ("stages:\n  a:\n    run:\n      touch ran\n      ls\n", 3, "put | after the colon"),
    (STAGE + "    input: *.log\n", 4, "quotes"),
    (STAGE + "    foreach: [a]\n    input: b\n", 5, "one of foreach, input and from"),
    (STAGE + "    shuffle: 2\n", 4, "give it 'from' or 'input'"),
    (STAGE + "  fetch: {run: x}\n  c: {run: x, from: fecth}\n", 5, "did you mean 'fetch'?"),
    (STAGE + "    after: a\n", 3, "cycle: a -> a"),
    (STAGE + "    from: b\n  b: {run: x, from: c}\n  c: {run: x, after: b}\n", 5, "b -> c -> b"),
    (STAGE + "---\n" + STAGE, 4, "second document"),
    (STAGE + "    env: " + "[" * 100000, 4, "limit of 16"),
    (BOMB, 7, "aliases expand to more than the limit"),
    (STAGE.encode() + b"    output: caf\xe9\n", 4, "UTF-8"),
]

TYPED = """\
name: typed   # as YAML would not leave them
stages:
  first: &common
    foreach: [007, no, 1e3, 0x1F, ~, null, 1.10, 12:30, é]
    env: {V: off}
    run: |
      printf '%s ' "$ITEM" \\
        "$V"
  second:
    <<: *common
    foreach: [again]"""


class JobFiles(Desk):
    def test_a_command_may_be_wrapped_or_stand_below_its_key(self):
        self.write("job.yaml", "stages:\n a:\n  run: echo 1\n   2\n b:\n  run:\n   echo 3\n")
        self.assertEqual(self.go().stdout, "1 2\n3\n")

    def test_env_is_as_written_and_gives_way_to_our_variables(self):
        env = {"A": "$AB ${A_} $", "ITEM": "theirs"}
        self.job(a={"foreach": ["ours"], "env": env, "run": 'echo "$A $ITEM"'})
        self.assertEqual(self.go().stdout, "$AB ${A_} $ ours\n")

    def test_no_folder_is_named_after_a_tilde_or_a_scheme(self):
        self.job(work={"run": "true"})
        logging = "--conf=spark.eventLog.enabled=true", "--conf=spark.eventLog.dir=logs"
        for flag, advice in [
            ("--state=~/state", "--state is '~/state', but ~ is not expanded"),
            ("--conf=spark.local.dir=~/a,/b", "spark.local.dir is '~/a,/b', but ~ is not"),
            ("--conf=spark.local.dir=file:///a", "must be a path and not a URL"),
            ("--conf=stagecue.slurm.logFolder=~", "~ is not expanded"),
            ("--conf=spark.eventLog.dir=~", "~ is not expanded"),
        ]:
            self.assertIn(advice, self.go(*logging, flag, status=2).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["job.yaml"])

    def test_a_mistake_is_refused_with_its_line_before_anything_runs(self):
        for text, line, advice in REFUSED:
            with self.subTest(advice):
                self.write("job.yaml", text)
                errors = self.go(status=2).stderr
                self.assertIn(f"job.yaml:{line}: ", errors)
                self.assertIn(advice, errors)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["job.yaml"])

    def test_what_is_no_job_file_is_refused(self):
        for path, cause in (
            ("gone", "No such"),
            (".", "directory"),
            ("/dev/zero", "limit of 64 MiB"),
        ):
            self.assertIn(cause, self.stagecue("run", path, status=2).stderr)

    def test_texts_stay_as_typed_however_the_file_was_saved(self):
        items = ["007", "no", "1e3", "0x1F", "~", "null", "1.10", "12:30", "é", "again"]
        windows = "\ufeff" + TYPED.replace("\n", "\r\n")
        for saved in TYPED, windows, windows.encode("utf-16-le"):
            self.write("job.yaml", saved)
            self.assertEqual(self.go().stdout, "".join(f"{item} off \n" for item in items))

    def test_a_dry_run_shows_what_is_pipelined_and_runs_nothing(self):
        self.job(
            a={"foreach": [1], "run": "touch ran"},
            b={"reads": "a", "run": "cat"},
            c={"reads": "b", "run": "cat", "timeout": "1m"},
            d={"reads": "c", "run": "cat", "cpus": 2},
        )
        shown = self.go("--dry-run").stdout
        self.assertEqual(
            [line.split(None, 1)[1] for line in shown.splitlines() if line.startswith("    from")],
            ["a (committed)", "b (pipelined)", "c (committed)"],
        )
        self.assertEqual([path.name for path in self.folder.iterdir()], ["job.yaml"])

    def test_bad_usage_is_explained(self):
        self.job(a={"run": "touch ran"})
        self.assertIn("did you mean --resume?", self.go("--resmue", status=2).stderr)
        self.assertIn("--resume takes no value", self.go("--resume=1", status=2).stderr)
        self.assertIn("did you mean --seed?", self.stagecue("simulate", "--sed", status=2).stderr)
        self.assertIn("-x is no option", self.stagecue("simulate", "-xy", status=2).stderr)
        self.assertIn("tcp://HOST:PORT", self.go("--server", "head", status=2).stderr)
        self.assertIn("its own master", self.go("--server", status=2).stderr)
        self.assertIn("simulated", self.go(master="sim[1,1]", status=2).stderr)
        self.assertIn("did you mean 'status'?", self.stagecue("stauts", status=2).stderr)
