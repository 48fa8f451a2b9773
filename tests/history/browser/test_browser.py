"""The page, in headless Chromium."""

from chromium import browsing
from support import FAIR, HOSTILE, InFolder, eventually, showing, watching

PAINTED = """(() => {
  const canvas = document.getElementById("timeline");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(data.buffer)).has(arguments[0]);
})()"""
FIRST_JOB, SECOND_POOL, FAILURE = 0xFFEC864C, 0xFF9AB323, 0xFF3F2DD9  # as a canvas holds them


class InBrowser(InFolder):
    @classmethod
    def setUpClass(cls):
        context = browsing()
        cls.browser = context.__enter__()
        cls.addClassCleanup(context.__exit__, None, None, None)

    def open(self, page):
        self.browser.call("/url", url=page.url)
        eventually(lambda: self.browser.evaluate("document.body.dataset.draws"))

    def await_text(self, selector, words):
        eventually(lambda: words in self.browser.text(selector))

    def leave(self, page):
        loaded = self.browser.evaluate("performance.getEntriesByType('resource').map(x => x.name)")
        self.assertEqual([url for url in loaded if not url.startswith(page.url)], [])
        self.browser.call("/url", url="about:blank")
        self.assertEqual(self.browser.complaints(), [])

    def test_a_log_is_drawn_and_can_be_explored_and_its_names_stay_text(self):
        browser = self.browser
        settings = {"spark.master": "sim[2,2]", "spark.app.name": "<b>bold</b>", **FAIR}
        with showing(self.record("mixed", 0, **settings)[0]) as page:
            self.open(page)
            self.assertEqual(browser.text("#name"), "<b>bold</b>")
            for selector in "#jobs", "#job", "#pools", "#failures":
                self.assertIn(HOSTILE[:40], browser.text(selector))
            self.assertEqual(
                browser.evaluate("document.querySelectorAll('main img, h1 b').length"), 0
            )
            self.assertTrue(
                browser.evaluate(PAINTED, FIRST_JOB) and browser.evaluate(PAINTED, FAILURE)
            )
            self.assertIn("weight 3", browser.text("#pools"))

            browser.click("#jobs tbody tr:last-child")
            self.await_text("#job", "nightly sessions")
            shapes = "['.node', '.edge', '.spread'].map(x => document.querySelectorAll(x).length)"
            self.assertEqual(browser.evaluate(shapes), [4, 3, 4])
            browser.click("#jobs tbody tr:nth-child(2)")
            self.await_text("#job", "skipped")

            whole = browser.text("#timeline-note")
            browser.point("#timeline", -300, drag_to=-200)
            eventually(lambda: browser.text("#timeline-note") != whole)
            browser.point("#timeline", 50, 20)
            self.assertRegex(browser.text("#tip"), r"Task \d+ succeeded[\s\S]*partition \d+")
            browser.click("#whole")
            self.await_text("#timeline-note", whole)
            browser.click("#colouring [value=pool]")
            self.await_text("#legend", "interactive")
            self.assertTrue(browser.evaluate(PAINTED, SECOND_POOL))
            browser.click("#colouring [value=locality]")
            self.await_text("#legend", "NODE_LOCAL")
            self.leave(page)

    def test_many_tasks_are_drawn_as_busy_slots(self):
        with watching("tasks", 20000) as page:
            self.open(page)
            self.await_text("#timeline-note", "shown as busy slots")
            self.assertTrue(self.browser.evaluate(PAINTED, FIRST_JOB))
            self.leave(page)

    def test_a_live_page_says_why_a_job_waits_and_notices_the_end(self):
        with watching("crowd") as page:
            self.open(page)
            self.await_text("#jobs", "waiter")
            self.browser.click("#jobs tbody tr")
            self.await_text("#job", "Job 1")
            self.assertRegex(self.browser.text("#job .why"), "Now: .*slot")
            before = self.browser.text("#figures")
            eventually(lambda: self.browser.text("#figures") != before)
        self.await_text("#trouble", "may have ended")
        self.browser.call("/url", url="about:blank")
        self.browser.complaints()
