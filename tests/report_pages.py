"""A report in headless Chromium, used as a reader would: by mouse and keys, and what it says."""

import contextlib
import importlib.util
import os
import shutil

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")
# Only so that a broken page fails; no test is about speed.
PATIENCE_MS = 120_000


def lacking():
    """Why no page can be opened here; empty if one can, or if one must."""
    if os.environ.get("RANKTRACE_TEST_BROWSER") == "required":
        return ""
    if not any(map(shutil.which, BROWSERS)):
        return "there is no Chromium: install chromium-headless-shell"
    return "" if importlib.util.find_spec("playwright") else "there is no playwright for Python"


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, BROWSERS)))
        with contextlib.closing(playwright.chromium.launch(executable_path=program)) as browser:
            yield browser


class Reader:
    """`trouble` gathers all that the page writes to the console, throws or requests."""

    def __init__(self, browser):
        self.page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
        self.page.set_default_timeout(PATIENCE_MS)
        self.trouble, self._url = [], None
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda what: self.trouble.append(str(what)))
        self.page.on("request", lambda r: r.url == self._url or self.trouble.append(r.url))

    def open(self, path):
        self._url = path.as_uri()
        self.page.goto(self._url, wait_until="commit")
        self.page.wait_for_selector("body[data-state=ready], body[data-state=failed]")
        assert self.page.locator("#failure").is_hidden(), self.trouble
        return self

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def await_text(self, selector, text):
        self.page.locator(selector).filter(has_text=text).first.wait_for()

    def turn_to(self, title):
        self.page.get_by_role("tab", name=title, exact=True).click()
        self.page.wait_for_selector("section:not([hidden]) > :is(.tools, .scrolls)")

    def view(self):
        """The timeline's first and last nanosecond, once it is painted."""
        self.page.wait_for_selector("#plot[aria-busy=false]")
        return tuple(self.page.evaluate("['from', 'to'].map(a => +window.shown.dataset[a])"))

    def point(self, time, rank, lane=None):
        """Where a time is on a rank's lane, or on its heading, in the window."""
        first, last = self.view()
        plot = self.page.locator("#plot").bounding_box()
        label = self.page.locator(f"#labels [data-rank='{rank}']")
        if lane:
            label = self.page.locator(f"#labels [data-rank='{rank}'] ~ .lane").filter(has_text=lane)
        box = label.first.bounding_box()
        x = plot["x"] + plot["width"] * (time - first) / (last - first)
        return x, box["y"] + box["height"] * 0.6

    def colour(self, x, y):
        """The red, green and blue of the canvas at a point of the window, over white."""
        *channels, alpha = self.page.evaluate(
            """([x, y]) => {
                const canvas = document.elementFromPoint(x, y);
                const box = canvas.getBoundingClientRect();
                const copy = new OffscreenCanvas(1, 1).getContext("2d");
                copy.drawImage(canvas, -Math.floor(x - box.x), -Math.floor(y - box.y));
                return [...copy.getImageData(0, 0, 1, 1).data];
            }""",
            [x, y],
        )
        return tuple(round(255 - (255 - channel) * alpha / 255) for channel in channels)

    def tip(self, x, y):
        self.page.mouse.move(x, y)
        return self.texts("#tooltip div")

    def search(self, text):
        self.page.fill("#search", text)
        self.page.press("#search", "Enter")

    def details(self, name):
        """Once an event of this name is selected, the first value of each of its terms."""
        self.await_text("#details h2", name)
        self.view()
        pairs = zip(self.texts("#details dt"), self.texts("#details dd"))
        return {"name": self.texts("#details h2")[0], **dict(reversed(list(pairs)))}
