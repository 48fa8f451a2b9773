"""A real sshd, on two addresses."""

import os
import shutil
import signal
from pathlib import Path

import managers
from cluster import QUICK_TIMEOUT
from managers import command_lines, run, slowly_until, succeeds

SERVER = """
ListenAddress 127.0.0.1:2222
ListenAddress 127.0.0.2:2222
HostKey {home}/host
AuthorizedKeysFile {home}/user.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv HOME={home}
"""
CLIENT = """
IdentityFile {home}/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {home}/known_hosts
StrictHostKeyChecking accept-new
Host 127.0.0.2
RemoteCommand exec tmux
"""


class Ssh(managers.Everywhere, managers.ManagerTest):
    master = "ssh://127.0.0.1:2222,root@127.0.0.2:2222"
    more_than_fit = None

    @classmethod
    def start_daemons(cls):
        for key in ("host", "user"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cls.home / key)
        (cls.home / "server").write_text(SERVER.format(home=cls.home))
        (cls.home / "client").write_text(CLIENT.format(home=cls.home))
        Path("/run/sshd").mkdir()
        cls.daemon("sshd", shutil.which("sshd"), "-D", "-e", "-f", cls.home / "server")
        login = ("ssh", "-F", cls.home / "client", "-p", "2222", "127.0.0.1", "true")
        slowly_until(lambda: succeeds(*login), "sshd")

    def settings(self):
        return {
            "stagecue.ssh.flags": f"-F {self.home}/client",
            "spark.executor.cores": 1,
            "spark.local.dir": self.scratch,
        }

    def what_is_left(self):
        return [line for line in command_lines() if "sshd: root" in line or "sleep\x00120" in line]

    def kill_executor(self, job):
        pid = job.starts("reduce")[0].pid
        run("ssh", "-F", self.home / "client", "-p", "2222", "127.0.0.1", f"kill -KILL {pid}")

    def test_by_default_the_driver_has_a_real_address_and_an_executor_all_the_cores(self):
        run("ip", "link", "add", "name", "near", "up", "type", "veth", "peer", "name", "far")
        self.addCleanup(run, "ip", "link", "delete", "near")
        run("ip", "address", "add", "192.0.2.7/24", "dev", "near")
        run("ip", "link", "set", "far", "up")
        slowly_until(lambda: "state UP" in run("ip", "link", "show", "near"), "the link")
        for more in ({}, {"spark.driver.bindAddress": "*"}):
            flags = {"stagecue.ssh.flags": f"-F {self.home}/client", "spark.driver.port": 7077}
            driver = self.driver("ssh://127.0.0.1:2222", flags | more)
            driver.expect("joined", count=len(os.sched_getaffinity(0)))
            self.assertIn("192.0.2.7", run("ss", "--tcp", "--numeric", "dport", "7077"))
            self.assert_right(driver.start_job(share=100_000))
            self.assertEqual(driver.stop(), 0)

    def test_a_refused_login_fails_the_job_with_the_words_of_ssh(self):
        self.assert_cannot_start(
            "over ssh to 127.0.0.1.*Permission denied", master="ssh://nobody@127.0.0.1:2222"
        )

    def test_a_hosts_file_with_a_dead_host_uses_the_other(self):
        (self.folder / "hosts").write_bytes(b"\xef\xbb\xbf127.0.0.1:1 # off\r\n127.0.0.2:2222")
        driver = self.start({"stagecue.ssh.hostsFile": "hosts"}, "ssh://")
        self.assert_right(driver.start_job())
        self.assertIn("Connection refused", driver.expect("warning").message)

    def test_the_children_of_tasks_end_with_a_killed_driver(self):
        driver = self.start()
        driver.start_job(map="orphan").await_starts("orphan", 2)
        driver.kill()
        self.assert_nothing_is_left()

    def test_a_frozen_executor_is_killed_and_replaced(self):
        driver = self.start(QUICK_TIMEOUT)
        job = self.hold_reducers(driver)
        frozen = job.starts("reduce")[0].pid
        os.kill(frozen, signal.SIGSTOP)
        self.assert_all_end([frozen])
        driver.expect("joined", 3)
        job.release()
        self.assert_right(job)

    def test_executors_leave_a_silent_driver(self):
        driver = self.start(QUICK_TIMEOUT)
        job = self.hold_reducers(driver)
        driver.send_signal(signal.SIGSTOP)
        self.assert_all_end([start.pid for start in job.starts("reduce")])


if __name__ == "__main__":
    managers.main()
