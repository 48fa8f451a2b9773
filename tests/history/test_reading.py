"""Event logs in all their forms, through `stagecue replay` and `stagecue ui`."""

import json
import struct

from support import EPOCH_MS, InFolder, Log, replay, run, showing


def two_jobs():
    log = Log()
    log.job(0, 100, 400, 0)
    log.run(0, (0, 100, 400), (1, 100, 300))
    log.job(1, 1000, 1500, 1)
    log.run(1, (0, 1000, 1500))
    return log


def packed(data):
    """zstd frames, each of one raw block, with no content size: as Spark's, but for packing."""
    pieces = [data[at : at + 500] for at in range(0, len(data), 500)]
    return b"".join(
        b"\x28\xb5\x2f\xfd\0\0" + struct.pack("<I", len(p) << 3 | 1)[:3] + p for p in pieces
    )


class Reading(InFolder):
    def recorded(self, path):
        return [(row["recorded_duration_ms"], row["result"]) for row in replay(path)]

    def assert_whole(self, path):
        self.assertEqual(self.recorded(path), [("300", "succeeded"), ("500", "succeeded")])

    def assert_refused(self, path, cause):
        done = run("STAGECUE", "replay", path)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertRegex(done.stderr, cause)

    def test_a_log_reads_the_same_however_it_was_saved(self):
        text = two_jobs().text()
        spaced = [
            json.dumps(json.loads(line), sort_keys=True).encode() for line in text.splitlines()
        ]
        forms = {
            "crlf": text.replace(b"\n", b"\r\n"),
            "bom": b"\xef\xbb\xbf" + text,
            "no last newline": text[:-1],
            "blank lines": text.replace(b"\n", b"\n \n"),
            "other order": b"\n".join(spaced),
            "zstd": packed(text),
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assert_whole(self.save(form))

    def test_unknown_events_are_skipped_whatever_their_size(self):
        log = two_jobs()
        log.add(200, "org.apache.spark.sql.execution.ui.Start", {"plan": "x" * (33 << 20)})
        log.add(200, "BlockUpdated", {"nested": [[[{}]]]})
        self.assert_whole(self.save(log))

    def test_a_rolling_log_is_read_in_numeric_order_and_a_gap_is_refused(self):
        lines = two_jobs().text().splitlines(keepends=True)
        for number, line in enumerate(lines, 1):
            self.save(packed(line), f"rolled/events_{number}_app.zstd")
        self.save(b"junk", "rolled/.events_1_app.zstd.crc")
        self.save(b"", "rolled/appstatus_app")
        self.assert_whole(self.folder / "rolled")
        self.save(packed(lines[2])[:8], "rolled/events_3_app.zstd")
        self.assert_refused(self.folder / "rolled", "events_3_app.zstd is cut off")
        (self.folder / "rolled/events_3_app.zstd").unlink()
        self.assert_refused(self.folder / "rolled", "part 3 of the log should come next")
        self.save(b"".join(lines[:4]), "rolled/events_4_app.zstd.compact")
        self.assert_whole(self.folder / "rolled")

    def test_a_log_that_is_cut_off_is_read_as_far_as_it_goes(self):
        text = two_jobs().text()
        for form in text[:-30], packed(text)[:-30]:
            self.assertEqual(self.recorded(self.save(form))[1], ("500", "unfinished"))

    def test_what_is_no_log_is_refused_with_its_cause(self):
        lines = two_jobs().text().splitlines(keepends=True)
        for content, cause in [
            (b"LZ4Block\x25", "packed with lz4"),
            (b"ZV\x01", "packed with lzf"),
            (b"\x82SNAPPY\0", "packed with snappy"),
            (b"\x1f\x8b\x08", "packed with gzip"),
            (lines[0].decode().encode("utf-16"), "UTF-16"),
            (b"", "no event"),
            (b"hello", "log:1: .* not JSON"),
            (b'{"a":1}\n', 'no field "Event"'),
            (b"[" * 5000 + b"\n", "depth"),
            (b"".join([*lines[:5], lines[5][:40], b"\n", *lines[6:]]), "log:6: .* not JSON"),
            (packed(lines[0]) + b"garbage!", "damaged after line 1"),
            (b"".join(lines).replace(b'Cores":2', b'Cores":"2"'), '"Total Cores" is not a number'),
            (b"".join(lines).replace(b'stamp":1700000000000', b'stamp":1700000000'), "days apart"),
            (b"x" * (33 << 20), "limit of 32 MiB"),
            (b"".join(lines * 2), f"log:{len(lines) + 3}: a second application"),
            (b"".join(lines[:4]), "no job to replay"),
        ]:
            with self.subTest(cause):
                self.assert_refused(self.save(content), cause)
        self.assert_refused(self.folder / "absent", "No such file")
        self.assert_refused(self.folder, "name one of the logs in it")

    def test_exclusions_are_read_once_under_either_name(self):
        for version, names in ("3.0.3", ["Blacklisted"]), ("3.5.1", ["Blacklisted", "Excluded"]):
            log = two_jobs()
            log.events[0][1]["Spark Version"] = version
            for name in names:
                for at, verb in (500, name), (900, f"Un{name.lower()}"):
                    event = f"org.apache.spark.scheduler.SparkListenerExecutor{verb}"
                    log.add(at, event, {"time": EPOCH_MS + at, "executorId": "1"})
            with showing(self.save(log)) as page:
                [seen] = page.api("executors")["exclusions"]
            self.assertEqual((seen["executor"], seen["start"], seen["end"]), ("1", 500, 900))
