"""The system's Chromium and a `fairline serve` process, for tests and benchmarks."""

import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from rig import Daemon

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
READY = "main[aria-busy=false][data-link=open]:not(:has([aria-busy=true]))"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFFLINE])
        yield browser
        browser.close()


def address(server, place=""):
    return f"http://127.0.0.1:{server.port}/#/{place}"


class Served(Daemon):
    def __init__(self, db, config=""):
        super().__init__(db.parent, config)
        self.db = db

    def command(self):
        options = ["--config", self.config, "--db", self.db, "--port", str(self.port)]
        return [sys.executable, "-m", "fairline", "serve", *options]

    def start(self):
        return super().start(status=404)  # it takes no ticks, so it has no /health


class Demo(Daemon):
    def command(self):
        return [sys.executable, "-m", "fairline", "demo", "--serve", "--port", str(self.port)]

    def launch(self):
        super().launch(cwd=self.folder)
