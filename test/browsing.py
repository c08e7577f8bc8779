"""Fixtures for a real browser."""

import contextlib
import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
        sandbox = os.geteuid() != 0  # Chromium has none for root
        chromium = playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=sandbox)
        with contextlib.closing(chromium):
            yield chromium


@pytest.fixture
def tab(browser):
    with contextlib.closing(browser.new_context(viewport={"width": 720, "height": 640})) as context:
        context.set_default_timeout(30_000)
        yield context.new_page()
