"""Drags the arm of `dls_ik demo` in Chromium, and writes the README's `demo.webp`. Run by `make film`.

It takes one picture after each small move of the mouse, so it needs no GPU. The film is faster than life.
"""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

SIZE = {"width": 960, "height": 440}
VIEW = "initialCameraPosition=0.5,-1.75,0.85&initialCameraLookAt=0.4,0,0.45&initialCameraUp=0,0,1&fixedDpr=1"
# Pixels from where the ball starts: down, out of reach, up along the edge, and back.
CORNERS = np.array([(0, 0), (70, 100), (280, 40), (150, -90), (0, 0)])
PICTURES_A_LEG, MS_A_PICTURE = 16, 90
# Without a GPU, a page that draws all the time leaves no processor for the servo.
DRAW_ON_REQUEST = """
const waiting = new Map();
let count = 0;
window.requestAnimationFrame = (callback) => (waiting.set(++count, callback), count);
window.cancelAnimationFrame = (number) => waiting.delete(number);
window.draw = () => [...waiting].forEach(([number, callback]) => waiting.delete(number) && callback(performance.now()));
"""
PARAMETERS = "/**/dls_servo: {ros__parameters: {rate: 100.0}}\n/**/dls_sim: {ros__parameters: {rate: 200.0}}"


def picture(tab):
    tab.evaluate("draw()")
    return Image.open(io.BytesIO(tab.screenshot())).convert("RGB")


def ball_in(image):
    red, green, blue = np.array(image, dtype=int)[:, : SIZE["width"] * 2 // 3].transpose(2, 0, 1)
    rows, columns = np.nonzero((red > blue + 60) & (green > blue + 50))  # yellow
    return np.median(columns), np.median(rows)


def film(tab, address):
    tab.set_default_timeout(300_000)  # the first picture compiles the shaders
    tab.add_init_script(DRAW_ON_REQUEST)
    tab.goto(f"{address}/?{VIEW}")
    tab.add_style_tag(content=".dls-legend, .mantine-Notifications-root {display: none}")
    while not tab.evaluate("document.documentElement.dataset.dls == 'live'"):
        picture(tab)
    for _ in range(3):
        picture(tab)
    tab.get_by_role("button", name="Home").dispatch_event("click")
    tab.wait_for_timeout(5000)
    for _ in range(2):  # the scene is drawn one picture late
        picture(tab)
    start = np.add(ball_in(picture(tab)), (-9, 7))  # beside the arrows
    tab.mouse.move(*start)
    tab.mouse.down()
    for first, last in pairwise(start + CORNERS):
        for share in np.linspace(0, 1, PICTURES_A_LEG):
            tab.mouse.move(*first + (last - first) * share**2 * (3 - 2 * share))
            yield picture(tab)


def main(parameters):
    parameters.write_text(PARAMETERS)
    command = [Path(sys.executable).with_name("dls_ik"), "demo", "--params-file", parameters]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
        try:
            address = next(found[1] for line in demo.stdout if (found := re.search(r"Open (\S+)", line)))
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=["--enable-unsafe-swiftshader", "--disable-background-networking"],
                chromium_sandbox=os.geteuid() != 0,  # Chromium has none for root
            )
            first, *rest = film(browser.new_page(viewport=SIZE), address)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    path = Path(__file__).with_name("demo.webp")
    first.save(path, save_all=True, append_images=rest, duration=MS_A_PICTURE, loop=0, quality=70, method=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "parameters.yaml"))
