"""Error paths, with shell scripts in place of the managers' clients. These show nothing about the
managers themselves."""

import json
import os
import shutil
import signal
import unittest
from subprocess import DEVNULL

import managers
from cluster import Driver
from managers import DRIVER, STAGECUE, until

NASTY = "a'b\"c $(touch x) `touch x` \\ ;*"


class Fakes(managers.ClusterTest):
    def tearDown(self):
        """The fakes must outlast the sweep, or it would find the machine's real clients."""
        for process in self.processes:
            process.kill()
        until(lambda: str(self.folder) not in "".join(managers.command_lines()), "the sweep")

    def fake(self, name, body="true"):
        """It leaves its arguments in NAME.calls, a line each."""
        calls = self.folder / f"{name}.calls"
        calls.touch()
        managers.write_program(
            self.folder / name, f"cd {self.folder}; printf '%s\\n' \"$@\" >>{calls}\n{body}"
        )
        return calls

    def start(self, master, settings=None, variables=()):
        settings = {"spark.driver.host": "127.0.0.1", **(settings or {})}
        path = f"PATH={self.folder}:{os.environ['PATH']}"
        return self.driver(master, settings, prefix=("env", "-C", self.folder, path, *variables))

    def fake_slurm(self, sbatch="echo 7", squeue="echo 1 PENDING; echo 2 PENDING"):
        return self.fake("sbatch", sbatch), self.fake("squeue", squeue), self.fake("scancel")

    def test_a_refusal_is_asked_for_three_times_and_then_quoted(self):
        sbatch, _, _ = self.fake_slurm("echo no such account >&2; exit 1")
        driver = self.start("slurm://", {"spark.executor.instances": 1})
        self.assert_fails(driver.start_job(), "failed to start 3 times.*no such account")
        self.assertEqual(sbatch.read_text().count("--parsable"), 3)

    def test_a_manager_that_cannot_be_asked_is_quoted_when_time_is_up(self):
        _, _, scancel = self.fake_slurm(squeue="echo controller is down >&2; exit 1")
        driver = self.start("slurm://", {"stagecue.executor.startTimeout": "1s"})
        self.assert_fails(driver.start_job(), "did not start within 1 s.*controller is down")
        self.assertRegex(scancel.read_text(), r"^(--name=stagecue-\w+\n7\n){2}$")

    def test_the_sweep_after_a_killed_driver_waits_for_a_slow_submission(self):
        hold = "touch began; until [ -e go ]; do sleep 0.02; done; echo submitted >>scancel.calls"
        _, _, scancel = self.fake_slurm(hold)
        driver = self.start("slurm://", {"spark.executor.instances": 1})
        until((self.folder / "began").exists, "sbatch")
        os.killpg(driver.pid, signal.SIGKILL)
        driver.wait()
        (self.folder / "go").touch()
        until(lambda: "--user" in scancel.read_text(), "the sweep")
        self.assertRegex(scancel.read_text(), "^submitted\n--name=stagecue-[0-9a-f]{12}\n")
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_the_unfinished_output_of_a_killed_driver_is_removed(self):
        self.fake_slurm()
        driver = self.start("slurm://")
        driver.start_job(save=self.folder / "output")
        driver.expect("stage_started")
        (staging,) = self.folder.glob(".stagecue-*")
        driver.kill()
        until(lambda: not staging.exists(), "the staging folder to go")

    def test_a_host_that_hangs_holds_up_no_other_and_text_stays_text(self):
        ssh = self.fake("ssh", 'case "$*" in *slow*) exec cat >script;; esac; env >env; exec sh')
        scratch = self.scratch / NASTY
        settings = {"spark.local.dir": scratch, "spark.executor.cores": 1, "spark.app.name": NASTY}
        driver = self.start("ssh://slow,quick", {**settings, "stagecue.task.killGrace": 0})
        self.assert_right(driver.start_job())
        self.assertEqual(len(list(scratch.iterdir())), 2)
        self.assertFalse((self.folder / "x").exists())
        key = managers.key_in(until((self.folder / "script").read_text, "the script"))
        self.assertEqual(len(key), 40)
        public = [ssh.read_text(), (self.folder / "env").read_text(), *managers.command_lines()]
        self.assertNotIn(key, "".join(public))

    def test_a_login_that_hangs_is_ended_by_the_driver_and_quoted(self):
        self.fake("ssh", "echo waiting for a token >&2; exec cat >script")
        driver = self.start("ssh://one", {"stagecue.executor.startTimeout": "3s"})
        self.assert_fails(
            driver.start_job(), "within 3 s.*to one.*ended by the driver, saying: waiting for a"
        )

    def test_an_empty_worker_program_is_none(self):
        self.fake("ssh", "exec sh")
        settings = {"stagecue.worker.program": "", "stagecue.executor.slots": "processes"}
        self.assert_right(self.start("ssh://one", settings).start_job())

    def test_the_start_script_leaves_the_users_variables_alone(self):
        self.fake("ssh", "exec sh")
        wrapper = managers.write_program(self.folder / "wrapper", f"env >env; exec {DRIVER}")
        names = ("parent", "key", "driver", "gpus", "scratch")
        variables = [f"{name}=mine" for name in names]
        settings = {"stagecue.worker.program": wrapper, "spark.local.dir": ""}
        self.assert_right(self.start("ssh://one", settings, variables).start_job())
        self.assertLessEqual(set(variables), set((self.folder / "env").read_text().split("\n")))

    def test_an_executor_that_cannot_reach_the_driver_names_the_setting(self):
        self.fake("ssh", "exec sh")
        elsewhere = {"spark.driver.host": "127.0.0.2", "spark.driver.bindAddress": "127.0.0.1"}
        job = self.start("ssh://one", elsewhere).start_job()
        self.assert_fails(job, r"reach the driver at tcp://127.0.0.2:\d+ \(spark.driver.host\)")

    def test_an_executor_is_replaced_after_the_program_was_installed_again(self):
        self.fake("ssh", "exec sh")
        program = shutil.copy(DRIVER, self.folder / "program")
        flags = ("--master", "ssh://one", "--conf", "spark.driver.host=127.0.0.1")
        path = {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        driver = self.spawn(program, *flags, kind=Driver, variables=path)
        driver.expect("joined")
        program.unlink()
        shutil.copy(DRIVER, program)
        self.assert_right(driver.start_job(map_0="die-once"))
        driver.expect("joined", 2)

    def test_many_arguments_reach_an_executor_and_too_many_are_refused_at_once(self):
        self.fake("ssh", "exec sh")
        (self.folder / "job.yaml").write_text(managers.WORDS_JOB)
        path = {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        flags = ("--master", "ssh://one", "--conf", "spark.driver.host=127.0.0.1")
        for count, status, words in ((4500, 0, "done"), (6000, 2, "127 KiB.*worker.program")):
            command = (STAGECUE, "run", "job.yaml", *flags, *["--conf", "stagecue.seed=1"] * count)
            process = self.spawn(*command, variables=path, cwd=self.folder, stdout=DEVNULL)
            self.assertEqual(process.status(), status)
            self.assertRegex(process.said(), words)

    def test_quotes_keep_a_flag_together_and_nothing_is_expanded(self):
        sbatch, _, _ = self.fake_slurm("exit 1")
        flags = r""" --constraint="a|b c"  '--x=\ $HOME' a\ \"b '' "it's" * """
        driver = self.start(
            "slurm://", {"spark.executor.instances": 1, "stagecue.slurm.flags": flags}
        )
        self.assert_fails(driver.start_job(), "failed to start")
        words = ["--constraint=a|b c", r"--x=\ $HOME", 'a "b', "", "it's", "*"]
        self.assertIn("\n".join(["", *words, "--parsable"]), sbatch.read_text())

    def test_a_submitted_driver_keeps_its_pools_file_and_its_variables(self):
        self.fake("sbatch", "exec sh")
        (self.folder / "it's").mkdir()
        (self.folder / "it's/fairscheduler.xml").write_text("<allocations/>")
        variables = {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "SPARK_CONF_DIR": "it's",
            "conf": "mine",
        }
        script = 'echo "$conf" | cat - "$SPARK_CONF_DIR/fairscheduler.xml" >seen'
        command = (STAGECUE, "submit", "--master", "slurm://", "--", "sh", "-c", script)
        self.assertEqual(self.spawn(*command, variables=variables, cwd=self.folder).status(), 0)
        self.assertEqual((self.folder / "seen").read_text(), "mine\n<allocations/>")

    def test_text_stays_text_in_a_pod(self):
        self.fake("kubectl", 'case "$*" in *create*) cat >draft; mv draft made;; esac')
        self.start(
            "k8s://", {"spark.executor.instances": 1, "spark.kubernetes.container.image": NASTY}
        )
        until((self.folder / "made").exists, "kubectl")
        text = (self.folder / "made").read_text()
        pod = json.loads(text[json.JSONDecoder().raw_decode(text)[1] :])
        self.assertEqual(pod["spec"]["containers"][0]["image"], NASTY)

    def test_a_yarn_client_that_does_not_work_is_quoted(self):
        self.fake("yarn", "echo JAVA_HOME is not set >&2; exit 1")
        self.assert_fails(self.start("yarn").start_job(), "JAVA_HOME is not set")

    def test_submit_says_which_masters_it_takes(self):
        refused = self.spawn(STAGECUE, "submit", "--master", "local", "--", DRIVER)
        self.assertEqual(refused.status(), 2)
        self.assertIn("yarn or slurm://", refused.said())


if __name__ == "__main__":
    unittest.main()
