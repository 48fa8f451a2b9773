import http.client
import json
import re

from helpers import eventually


def test_settings_alone_give_a_page_and_an_event_log(start, tmp_path, capfd):
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(tmp_path)}
    sc = start(settings={**settings, "spark.ui.enabled": "true", "spark.ui.port": "0"})
    sc.setJobDescription("parities")
    sc.range(10, numSlices=3).map(lambda n: (n % 2, 1)).reduceByKey(min, 2).collect()
    port = int(re.search(r"the page is at http://127.0.0.1:(\d+)/", capfd.readouterr().err)[1])
    assert sc.uiWebUrl == f"http://127.0.0.1:{port}"

    def jobs():
        link = http.client.HTTPConnection("127.0.0.1", port)
        link.request("GET", "/api/jobs")
        seen = json.load(link.getresponse())["jobs"]
        link.close()
        return [(job["name"], job["state"], job["tasks"]["succeeded"]) for job in seen]

    eventually(lambda: jobs() == [("parities", "succeeded", 5)])
    sc.stop()
    [log] = tmp_path.iterdir()
    events = [json.loads(line)["Event"] for line in log.read_text().splitlines()]
    assert (events.count("SparkListenerTaskEnd"), events[-1]) == (5, "SparkListenerApplicationEnd")


def test_there_is_no_page_unless_it_is_asked_for(sc):
    assert sc.uiWebUrl is None
