"""Real Slurm, with two nodes of two cores."""

import os
from pathlib import Path

import managers
from managers import run, slowly_until, succeeds

NODE = "NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000"
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=10
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=n1 {node} Port=16821 Gres=gpu:2
NodeName=n2 {node} Port=16822
PartitionName=work Nodes=n1,n2 Default=YES State=UP
"""


class Slurm(managers.Everywhere, managers.Submitting, managers.ManagerTest):
    master = "slurm://work"
    more_than_fit = (("spark.executor.instances", 6),)
    sign_of_being_inside = "SLURM_JOB_ID="

    @classmethod
    def start_daemons(cls):
        home = cls.home
        home.chmod(0o755)
        run("mount", "-t", "tmpfs", "hidden", "/sys/fs/cgroup")
        for name in ("state", "n1", "n2"):
            (home / name).mkdir()
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home, node=NODE))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "gres.conf").write_text("NodeName=n1 Name=gpu File=/dev/null,/dev/zero\n")
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")
        run("mungekey", "-c", "-k", home / "munge.key")
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        cls.daemon("munged", "munged", "-F", f"--socket={home}/munge.sock", *files)
        slowly_until(lambda: succeeds("munge", "-n", "-S", home / "munge.sock"), "munged")
        cls.daemon("slurmctld", "slurmctld", "-D", "-c", "-i")
        for node in ("n1", "n2"):
            cls.daemon(node, "slurmd", "-D", "-N", node)
        slowly_until(lambda: run("sinfo", "-h", "-o", "%D %t") == "2 idle\n", "the nodes")

    def settings(self):
        return {"spark.local.dir": self.scratch}

    def what_is_left(self):
        return run("squeue", "--noheader", "--format=%i").split()

    def kill_executor(self, job):
        environment = Path(f"/proc/{job.starts('reduce')[0].pid}/environ").read_text()
        run("scancel", environment.split("SLURM_JOB_ID=")[1].split("\0")[0])

    def test_an_unknown_partition_fails_the_job_with_the_words_of_sbatch(self):
        self.assert_cannot_start("invalid partition specified: none", master="slurm://none")

    def test_an_impossible_request_fails_the_job_with_its_reason(self):
        self.assert_cannot_start("PENDING PartitionConfig", {"spark.executor.cores": 64})

    def test_a_job_that_stays_in_the_queue_is_given_up_in_time(self):
        self.assert_cannot_start(
            "did not start within 5 s.*PENDING JobHeld",
            {"stagecue.slurm.flags": "--hold", "stagecue.executor.startTimeout": "5s"},
        )

    def test_the_users_own_filters_hide_none_of_our_jobs(self):
        filters = ("env", "-C", self.folder, "SQUEUE_PARTITION=other", "SCANCEL_PARTITION=other")
        held = {"stagecue.slurm.flags": "--hold", "stagecue.executor.startTimeout": "3s"}
        driver = self.driver(self.master, self.all_settings(held), prefix=filters)
        self.assert_fails(driver.start_job(), "PENDING JobHeld")
        slowly_until(lambda: not self.what_is_left(), "the jobs to be withdrawn")
        self.assertEqual(driver.stop(), 0)

    def test_a_refusal_that_begins_with_a_number_cancels_no_other_job(self):
        other = run("sbatch", "--parsable", "--hold", "--wrap=true").strip()
        self.addCleanup(run, "scancel", other)
        managers.write_program(self.folder / "sbatch", f"echo {other} jobs are too many; exit 1")
        path = ("env", f"PATH={self.folder}:{os.environ['PATH']}")
        driver = self.driver(self.master, self.all_settings(), prefix=path)
        self.assert_fails(driver.start_job(), "failed to start 3 times")
        self.assertEqual(self.what_is_left(), [other])

    def test_a_new_log_folder_is_made_and_kept(self):
        driver = self.start({"spark.executor.instances": 1, "stagecue.slurm.logFolder": "logs"})
        self.assert_right(driver.start_job())
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()
        self.assertEqual(len(list(self.folder.glob("logs/stagecue-*-1.log"))), 1)

    def test_cores_memory_gpus_and_time_reach_slurm(self):
        wishes = {"instances": 1, "cores": 2, "memory": "3g", "resource.gpu.amount": 2}
        settings = {f"spark.executor.{key}": value for key, value in wishes.items()}
        driver = self.start({**settings, "stagecue.slurm.time": "2h"})
        driver.expect("joined", host="n1", count=2)
        asked = run("squeue", "--noheader", "--format=%c %m %b %l")
        self.assertRegex(asked, "^2 3G gres.gpu:2 2:00:00$")
        self.assertEqual(driver.stop(), 0)

    def test_an_executor_drains_before_its_time_limit_and_is_replaced(self):
        limits = {"stagecue.slurm.time": "10m", "stagecue.slurm.drainTime": "590s"}
        driver = self.start({"spark.executor.instances": 1, **limits})
        job = driver.start_job(maps=1, reduces=0, map="hold")
        job.await_starts("map")
        (log,) = self.folder.glob("stagecue-*.log")
        slowly_until(lambda: "finishing the running tasks" in log.read_text(), "the warning")
        job.release()
        self.assert_right(job)
        self.assertEqual(job.partitions("map"), [0])
        driver.expect("joined", 2)
        self.assertEqual(driver.stop(), 0)


if __name__ == "__main__":
    managers.main()
