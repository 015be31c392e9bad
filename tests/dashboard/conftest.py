import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, READY, address, chromium

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running while it is open, which would stop other modules' async tests."""
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a place in the test's one tab. A script error, a policy breach, a 404 or an outside request fails it."""
    context = browser.new_context(locale="en-GB", timezone_id="Asia/Tokyo", viewport={"width": 1400, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    page.on("response", lambda response: response.status == 404 and faults.append(response.url))

    def visit(server, place="", until=READY):
        page.goto(address(server, place))
        page.wait_for_selector(f"main[data-page={place.partition('?')[0] or 'alerts'}]")
        page.wait_for_selector(until)
        return page

    yield visit
    context.close()
    assert not faults
