"""Headless Chromium, kept off the network, in which any error of a page's script fails the test."""

import contextlib
import shutil

from playwright import sync_api

PHONE, DESKTOP = {"width": 375, "height": 720}, {"width": 1280, "height": 900}
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def chromium():
    with sync_api.sync_playwright() as playwright:
        sync_api.expect.set_options(timeout=120_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)


@contextlib.contextmanager
def opened(browser, url, viewport=DESKTOP, **options):
    faults = []
    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or faults.append(sent.url))
        page.goto(url)
        assert faults == []
        yield page
    assert faults == []


def fits(page):
    """Whether nothing needs scrolling sideways."""
    return page.evaluate(
        "[...document.querySelectorAll('html, dialog, .cards')].every(each => each.scrollWidth <= each.clientWidth)"
    )
