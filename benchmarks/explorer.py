"""How long each page of the explorer takes in Chromium, until its last figure is drawn.

    python benchmarks/explorer.py STUDY...

`scale.py --keep`, `finding.py year` and `species_memory.py` make studies for it.
"""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import psutil
from playwright.sync_api import Page, sync_playwright
from timing import ECOSCAPE, choose_processor

EXPLORER = ".explorer[tabindex]"
ANSWERED = "document.explorer && !document.explorer.matches('.busy')"
DRAWN = "!document.explorer.querySelector('.drawing:not([hidden])')"


def time_step(page: Page, name: str, action: Callable[[], object]) -> None:
    began = time.perf_counter()
    action()
    page.wait_for_function(ANSWERED)
    answered = time.perf_counter() - began
    page.wait_for_function(DRAWN)
    print(f"{name:28}{answered:8.2f}{time.perf_counter() - began:8.2f}", flush=True)


def time_pages(page: Page, url: str) -> None:
    def open_explorer() -> None:
        page.goto(url)
        page.wait_for_selector("nav [data-page]")
        page.locator(EXPLORER).evaluate("explorer => { document.explorer = explorer }")

    def press(key: str) -> Callable[[], object]:
        return partial(page.locator(EXPLORER).press, key)

    def find_similar() -> None:
        page.locator(EXPLORER).press("f")
        page.wait_for_selector("[data-region=matches] .samples button")

    time_step(page, "open", open_explorer)
    for name in page.locator("nav [data-page]").evaluate_all("all => all.map(b => b.dataset.page)"):
        time_step(page, name, partial(page.click, f"nav [data-page={name}]"))
        time_step(page, "  next minute or event", press("ArrowRight"))
        time_step(page, "  next day or cluster", press("ArrowDown"))
        if name == "days" and page.locator("[data-do=like]:visible").count():
            time_step(page, "  find similar", find_similar)


def time_study(study: str) -> None:
    print(f"\n{study}\n{'':28}{'answer':>8}{'figures':>8}")
    began, command = time.perf_counter(), [*ECOSCAPE, "explore", study, "--port=0", "--no-browser"]
    server = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        addresses = (re.search(r"http://127\.0\.0\.1:\d+/\w+/", line) for line in server.stdout)
        url = next(filter(None, addresses))[0]
        print(f"{'start the server':28}{time.perf_counter() - began:8.2f}")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.set_default_timeout(300_000)
            time_pages(page, url)
        family = [server, *server.children(recursive=True)]
        print(f"The server holds {sum(one.memory_info().rss for one in family) / 2**30:.2f} GiB.")
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    choose_processor(avx2=False)
    for given in sys.argv[1:]:
        time_study(given)
