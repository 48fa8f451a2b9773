"""stagecue serve and its clients."""

import ctypes
import json
import os
import signal
import socket
import stat

from desk import CLUSTER, GATE, LOG, PATIENCE_S, STUBBORN, Desk

POOLS = """\ufeff<allocations>\r
  <pool name="heavy"><weight>3</weight></pool>\r
</allocations>"""


def ask(endpoint, key_lines, frame):
    """The answer to one frame, asked through libzmq alone as the manual describes it."""
    dealer, linger, timeout, public, secret, server = 5, 17, 27, 48, 49, 50
    keys = dict(line.encode().split(b"=", 1) for line in key_lines if "=" in line)
    zmq, size = ctypes.CDLL("libzmq.so.5"), ctypes.c_size_t
    zmq.zmq_ctx_new.restype = zmq.zmq_socket.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zmq.zmq_ctx_new())
    link = ctypes.c_void_p(zmq.zmq_socket(context, dealer))
    for option, value in {
        linger: bytes(ctypes.c_int(0)),
        timeout: bytes(ctypes.c_int(PATIENCE_S * 1000)),
        public: keys[b"public"],
        secret: keys[b"secret"],
        server: keys[b"public"],
    }.items():
        zmq.zmq_setsockopt(link, option, value, size(len(value)))
    zmq.zmq_connect(link, endpoint.encode())
    zmq.zmq_send(link, frame, size(len(frame)), 0)
    answer = ctypes.create_string_buffer(4096)
    zmq.zmq_recv(link, answer, size(len(answer)), 0)
    zmq.zmq_close(link)
    zmq.zmq_ctx_term(context)
    return json.loads(answer.value)


class Server(Desk):
    def serve(self, *flags, master="local[2]"):
        self.server = self.start(
            "serve", "--master", master, "--conf=stagecue.task.killGrace=1s", *flags
        )
        return next(line for line in self.server.stderr if "serving at" in line).split()[-1]

    def detach(self, file="job.yaml", *flags):
        return self.stagecue("run", file, "--detach", *flags).stdout.strip()

    def status(self, *job):
        return json.loads(self.stagecue("status", "--json", *job).stdout)

    def running(self):
        return [job["stages"][0]["running"] for job in self.status()]

    def test_many_clients_get_their_own_results_with_no_set_up(self):
        self.assertIn("`stagecue serve` starts one", self.stagecue("status", status=1).stderr)
        socket_path = self.serve(master=CLUSTER).removeprefix("ipc://")
        self.assertEqual(stat.S_IMODE(os.stat(os.path.dirname(socket_path)).st_mode), 0o700)
        for n in range(3):
            self.job(f"{n}.yaml", a={"run": f"seq {n} 99999"}, b={"reads": "a", "run": "cat"})
        clients = [self.start("run", "--server", f"{n % 3}.yaml") for n in range(6)]
        for n, client in enumerate(clients):
            numbers = self.finish(client).stdout.split()
            self.assertTrue(numbers == [str(i) for i in range(n % 3, 100000)])
        self.assertEqual([job["state"] for job in self.status()], ["succeeded"] * 6)
        self.assertIn("in use", self.stagecue("serve", status=1).stderr)
        self.assertRegex(
            self.stagecue("status").stdout, r"JOB +STATE.*\n1 +succeeded +default +2/2"
        )

    def test_a_failure_reaches_the_client_and_resumes_there(self):
        self.serve()
        self.job(
            a={
                "foreach": [1, 2],
                "run": f"{LOG}; echo oh >&2; [ $ITEM = 1 -o -e ok ]",
                "output": "out",
            }
        )
        errors = self.stagecue("run", "job.yaml", "--server", "--keep-going", status=1).stderr
        self.assertRegex(errors, "item '2', failed .* status 1\n.*\n    oh")
        self.assertIn("item '2'", self.status("1")["failures"][0])
        self.write("ok", "")
        self.stagecue("run", "job.yaml", "--server", "--resume")
        self.assertEqual(self.take_log(), ["a 1", "a 2", "a 2"])
        self.assertIn("--overwrite", self.stagecue("run", "job.yaml", "--server", status=2).stderr)

    def test_pools_share_the_slots_by_weight(self):
        self.write("pools.xml", POOLS)
        pools = "--conf=spark.scheduler.allocation.file=pools.xml"
        self.serve(pools, "--conf=stagecue.fair.perLaunch=true", master="local[4]")
        self.job("hog.yaml", hog={"foreach": {"range": 4}, "run": GATE})
        self.job(long={"foreach": {"range": 100}, "run": "sleep 300"})
        self.detach("hog.yaml")
        self.until(lambda: self.running() == [4])
        self.detach("job.yaml", "--pool", "light")
        self.detach("job.yaml", "--pool", "heavy")
        self.until(lambda: all(job["stages"][0]["tasks"] for job in self.status()))
        self.until(lambda: "listing" not in self.stagecue("why", "3").stdout)
        self.write("open", "")
        self.until(lambda: self.running() == [0, 1, 3])

    def test_a_pool_that_the_file_lacks_draws_a_warning(self):
        self.write("pools.xml", POOLS)
        self.job(a={"run": "true"})
        fair = ["--conf=spark.scheduler.mode=FAIR"]
        declared = [*fair, "--conf=spark.scheduler.allocation.file=pools.xml"]
        self.assertIn("not declare pool 'haevy'", self.go(*declared, "--pool=haevy").stderr)
        self.assertNotIn("declare", self.go(*declared, "--pool=heavy").stderr)
        self.assertNotIn("declare", self.go(*fair, "--pool=haevy").stderr)

    def test_a_detached_job_says_why_it_waits_and_can_be_cancelled(self):
        self.serve(master="local[1]")
        self.job(hang={"run": STUBBORN}, later={"after": "hang", "run": LOG})
        self.job("next.yaml", next={"run": "echo kept"})
        first = self.detach()
        pids = self.await_stubborn()
        second = self.detach("next.yaml")
        self.assertIn("stage 'later' waits for stage 'hang'", self.stagecue("why", first).stdout)
        behind = "stage 'next' waits for a slot behind job 1 (job), whose stage 'hang' has 1 task"
        self.until(lambda: behind in self.stagecue("why", second).stdout)
        self.assertEqual(self.status(second)["state"], "waiting")
        self.stagecue("cancel", first)
        self.assertEqual(self.status(first)["state"], "cancelled")
        self.await_death(pids)
        self.until(lambda: self.status(second)["state"] == "succeeded")
        self.assertEqual(self.stagecue("run", "next.yaml", "--resume").stdout, "kept\n")
        self.assertEqual(self.take_log(), [])
        self.assertIn("no job 9", self.stagecue("cancel", "9", status=2).stderr)

    def test_a_client_that_dies_or_is_interrupted_takes_only_its_own_job(self):
        self.serve()
        self.job("other.yaml", other={"run": f"{GATE}; echo fine"})
        other = self.start("run", "other.yaml", "--server")
        self.job(hang={"run": STUBBORN})
        for number, status in (signal.SIGKILL, -9), (signal.SIGINT, 130):
            client = self.start("run", "job.yaml", "--server")
            pids = self.await_stubborn()
            client.send_signal(number)
            self.finish(client, status)
            self.await_death(pids)
        self.write("open", "")
        self.assertEqual(self.finish(other).stdout, "fine\n")

    def test_a_client_that_stalls_holds_up_nobody_and_loses_nothing(self):
        endpoint = self.serve()
        self.job("flood.yaml", flood={"run": "seq 300000"})
        self.job(quick={"run": "echo quick"})
        stalled = self.start("run", "flood.yaml", "--server")
        self.until(lambda: [job["state"] for job in self.status()] == ["succeeded"])
        stalled.send_signal(signal.SIGSTOP)
        with socket.socket(socket.AF_UNIX) as mute:
            mute.connect(endpoint.removeprefix("ipc://"))
            mute.sendall(b"not a client")
            self.assertEqual(self.stagecue("run", "job.yaml", "--server").stdout, "quick\n")
        stalled.send_signal(signal.SIGCONT)
        self.assertTrue(self.finish(stalled).stdout.split() == [str(n) for n in range(1, 300001)])

    def test_when_the_server_ends_so_do_its_commands_and_its_clients_hear(self):
        self.job(hang={"run": STUBBORN})
        for number, status, word in (signal.SIGKILL, -9, "closed"), (signal.SIGTERM, 0, "stopping"):
            self.serve()
            client = self.start("run", "job.yaml", "--server")
            pids = self.await_stubborn()
            self.server.send_signal(number)
            self.assertIn(word, self.finish(client, 1).stderr)
            self.finish(self.server, status)
            self.await_death(pids)

    def test_a_client_refuses_the_settings_that_it_would_ignore(self):
        self.job(a={"run": LOG})
        for command in ["run", "job.yaml", "--detach"], ["status"], ["cancel", "1"]:
            for flags in ["--conf", "a.b=1"], ["--conf=a.b=1"], ["--master=local"]:
                errors = self.stagecue(*command, *flags, status=2).stderr
                self.assertRegex(errors, "give (a.b=1|--master) to `stagecue serve`")

    def test_another_protocol_is_refused_naming_both_and_runs_nothing(self):
        endpoint = self.serve()
        key = self.lines(endpoint.removeprefix("ipc://") + ".key")
        job = f"job.yaml\0{self.folder}\0{self.folder}/state\0\0stages: {{a: {{run: 'true'}}}}"

        def run(protocol):
            request = json.dumps({"protocol": protocol, "request": "run", "detach": True})
            return ask(endpoint, key, f"{request}\0{job}".encode())

        refusal = run(2)
        self.assertRegex(refusal["error"], "protocol 2 came .* speaks protocol 1")
        self.assertEqual(refusal["exit_status"], 2)
        for frame in b"", b"{", b'{"protocol": 1}\0', b'{"protocol": 1, "request": "run"}\0':
            self.assertEqual(ask(endpoint, key, frame)["exit_status"], 2)
        self.assertEqual(self.status(), [])
        self.assertEqual(run(1), {"protocol": 1, "job": 1})

    def test_tcp_needs_the_key(self):
        listen = ["--listen", "tcp://127.0.0.1:0"]
        self.assertIn("needs a key", self.stagecue("serve", *listen, status=2).stderr)
        self.stagecue("keygen", "team.key")
        self.stagecue("keygen", "other.key")
        endpoint = self.serve(*listen, "--conf=stagecue.keyFile=team.key")
        self.job(a={"run": f"{LOG}; echo hello"})
        run = ["run", "--server", endpoint, "job.yaml"]
        self.assertIn("needs a key", self.stagecue(*run, status=2).stderr)
        wrong = self.stagecue(*run, "--conf=stagecue.keyFile=other.key", status=2)
        self.assertIn("refused the key", wrong.stderr)
        self.assertEqual(self.take_log(), [])
        self.assertEqual(self.stagecue(*run, "--conf=stagecue.keyFile=team.key").stdout, "hello\n")

    def test_a_socket_folder_that_others_can_enter_is_refused(self):
        (self.folder / f"stagecue-{os.geteuid()}").mkdir()
        (self.folder / f"stagecue-{os.geteuid()}").chmod(0o777)
        for command in "serve", "status":
            self.assertIn("yours alone", self.stagecue(command, status=2).stderr)
