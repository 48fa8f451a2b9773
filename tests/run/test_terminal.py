"""Progress, help and completion."""

import fcntl
import os
import pty
import re
import select
import shlex
import subprocess
import termios

from desk import GATE, PATIENCE_S, ROOT, STAGECUE, Desk, free_port


def screen_of(written):
    """The lines that a terminal is left with, given the few codes that the progress lines use."""
    lines = [""]
    for piece in re.split(r"(\r\n|\r\x1b\[\d+A\x1b\[J)", re.sub(r"\x1b\[\?7[hl]", "", written)):
        if piece == "\r\n":
            lines.append("")
        elif erased := re.match(r"\r\x1b\[(\d+)A", piece):
            lines[-1 - int(erased[1]) :] = [""]
        else:
            lines[-1] += piece
    return lines[:-1]


class Progress(Desk):
    def begin_on_terminal(self, rows=24):
        self.environment["TERM"] = "xterm"
        self.terminal, far_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        termios.tcsetwinsize(far_end, (rows, 100))
        self.written = ""
        run = self.begin(stdout=far_end, stderr=far_end)
        os.close(far_end)
        return run

    def await_screen(self, pattern):
        while not re.search(pattern, "\n".join(screen_of(self.written))):
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE_S)[0], self.written)
            self.written += os.read(self.terminal, 65536).decode()
        return screen_of(self.written)

    def test_a_terminal_has_one_live_line_for_each_stage_below_what_is_printed(self):
        command = (
            f"[ $ITEM$STAGECUE_ATTEMPT = 10 ] && exit 1; [ $ITEM -ge 2 ] && {GATE}; echo r$ITEM"
        )
        self.job(
            work={"foreach": {"range": 4}, "retries": 1, "run": command},
            gate={"run": "true"},
            last={"after": "gate", "foreach": [], "run": "true"},
        )
        run = self.begin_on_terminal()
        self.await_screen(
            r"work \[#{8}\.{8}\] 2/4 done, 2 running, 1 failed, \S+s left\ngate .*\nlast"
        )
        self.write("open", "")
        screen = self.await_screen("job succeeded")
        self.assertEqual(
            [line for line in screen[:5] if "again" not in line], ["r0", "r1", "r2", "r3"]
        )
        self.assertEqual(
            [line.split()[0] for line in screen[5:]], ["work", "gate", "last", "stagecue:"]
        )
        self.assertEqual(run.wait(), 0)

    def test_a_short_terminal_shows_the_stages_that_run(self):
        waiting = {f"s{n}": {"after": "busy", "run": "true"} for n in range(10)}
        self.job(**waiting, busy={"run": GATE})
        self.begin_on_terminal(rows=6)
        screen = self.await_screen(r"busy .* 1 running.*\n.*more")
        self.assertEqual((len(screen), screen[-1]), (5, "... and 7 more"))

    def test_a_command_that_asks_the_terminal_fails_and_does_not_hang(self):
        self.job(ask={"run": "read password < /dev/tty"})
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, far_end)
        run = self.begin(
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(far_end, termios.TIOCSCTTY, 0)
        )
        self.assertIn("/dev/tty", self.finish(run, 1).stderr)

    def test_elsewhere_progress_is_plain_lines(self):
        self.job(work={"foreach": [1, 2], "run": GATE})
        run = self.begin()
        self.assertRegex(run.stderr.readline(), r"^work: 0/2 done, [12] running, 0 failed\n")
        self.write("open", "")
        self.assertRegex(
            run.stderr.read(), r"work: succeeded, 2/2 done, in \S+\nstagecue: job succ"
        )
        self.assertEqual(self.go("--quiet").stderr, "")

    def test_quiet_still_tells_of_injected_faults_and_retries(self):
        self.job(work={"run": "true"})
        errors = self.go("--quiet", "--conf=stagecue.faults.plan=fail task 0 of stage 0").stderr
        self.assertEqual(
            errors, "stagecue: injected fault: failed task 0 of stage 0 after it had run\n"
        )
        self.job(work={"run": "[ $STAGECUE_ATTEMPT = 1 ]", "retries": 1})
        self.assertRegex(self.go("--quiet").stderr, r"^stagecue: stage 'work'.*; trying again\n$")

    def test_a_run_that_cannot_begin_says_why(self):
        self.job(work={"run": "true"})
        self.stagecue("keygen", "key")
        run = self.begin("--conf=stagecue.keyFile=key", master=f"tcp://127.0.0.1:{free_port()}")
        self.assertIn("stage 'work' waits for an executor to join", run.stderr.readline())


class Help(Desk):
    def complete(self, *words):
        script = f"""
            source {shlex.quote(str(ROOT / "bindings/cli/completion.bash"))}
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _stagecue "$1" "${{@: -1}}" "${{@: -2:1}}"
            printf '%s\\n' "${{COMPREPLY[@]}}" """
        command = ["bash", "-c", script, "bash", STAGECUE, *words]
        return sorted(subprocess.check_output(command, cwd=self.folder, text=True).splitlines())

    def test_completion_knows_commands_options_settings_and_job_files(self):
        self.write("my job.yaml", "")
        self.write("my notes.txt", "")
        self.assertEqual(self.complete("se"), ["serve", "settings"])
        self.assertEqual(self.complete("run", "--d"), ["--detach", "--dry-run"])
        self.assertEqual(self.complete("run", "my"), ["my job.yaml"])
        self.assertEqual(self.complete("serve", "--conf", "stagecue.key"), ["stagecue.keyFile="])

    def test_every_command_has_an_example(self):
        for name in re.findall(r"^  (\w+)", self.stagecue("--help").stdout, re.MULTILINE):
            self.assertRegex(
                self.stagecue(name, "--help").stdout, rf"(?s)Example.*  stagecue {name}"
            )
