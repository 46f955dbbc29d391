"""The waits of a first use: compiling from an empty cache, loading from a full one, and the dashboard's first chart."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.ports import free_port, is_listening
from benchmarks.tables import print_machine, print_table

# Each line is timed, in one process and in this order.
CALLS = {
    "A small fit and `predict`": "KMeans(5, random_state=0).fit(narrow).predict(narrow)",
    "Then float32": "KMeans(5, random_state=0).fit(singles).predict(singles)",
    "Then wide rows": "KMeans(5, random_state=0).fit(wide).predict(wide)",
    "Then `RobustKMeans`": "RobustKMeans(5, random_state=0).fit(narrow)",
}
TIMER = """
import sys, time, numpy
from kmexp import KMeans, RobustKMeans
narrow, wide = (numpy.random.default_rng(0).random((1000, width)) for width in (4, 60))
singles = narrow.astype(numpy.float32)
for call in sys.argv[1:]:
    began = time.perf_counter()
    eval(call)
    print(time.perf_counter() - began)
"""
FIRST_FIT = "KMeans(5, random_state=0).fit(narrow)"
PATIENCE_MS = 300_000


def environment(checkout: Path, scratch: str) -> dict[str, str]:
    return os.environ | {
        "PYTHONPATH": str(checkout),
        "NUMBA_CACHE_DIR": f"{scratch}/cache",
        "KMEXP_HOME": f"{scratch}/home",
        "STREAMLIT_SERVER_HEADLESS": "true",
    }


def time_calls(checkout: Path, scratch: str, *calls: str) -> list[float]:
    command = [sys.executable, "-c", TIMER, *calls]
    done = subprocess.run(command, cwd=checkout, env=environment(checkout, scratch), capture_output=True, check=True)
    return [float(line) for line in done.stdout.split()]


def time_first_chart(checkout: Path, scratch: str) -> float:
    """From starting the server, for someone who presses the button as soon as it is there."""
    port = free_port()
    command = [sys.executable, "-m", "kmexp", "app", "--port", str(port)]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        began = time.perf_counter()
        quiet = subprocess.DEVNULL
        server = psutil.Popen(command, cwd=checkout, env=environment(checkout, scratch), stdout=quiet, stderr=quiet)
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.05)
            page.goto(f"http://127.0.0.1:{port}")
            page.get_by_role("button", name="Run comparison").click()
            page.locator(".js-plotly-plot .scatterlayer .trace").first.wait_for(state="attached")
            return time.perf_counter() - began
        finally:
            for process in [*server.children(recursive=True), server]:
                process.kill()


def measure(checkout: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        cold = time_calls(checkout, scratch, *CALLS.values())
        warm = min(time_calls(checkout, scratch, FIRST_FIT)[0] for _ in range(3))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return [*cold, time_first_chart(checkout, scratch), warm]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, which takes turns with this one")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_machine()
    checkouts = [Path(__file__).parents[1], *filter(None, [options.against])]
    rounds = [[measure(checkout.resolve()) for checkout in checkouts] for _ in range(options.rounds)]
    names = [*CALLS, "The dashboard's first chart", "A first fit from a full cache"]
    table = []
    for step, name in enumerate(names):
        seconds = [statistics.median(one[place][step] for one in rounds) for place in range(len(checkouts))]
        ratios = [seconds[0] / other for other in seconds[1:]]
        table.append([name, *(f"{figure:.2f}" for figure in seconds + ratios)])
    print_table(["Median seconds", "This checkout", *(["The other", "Ratio"] if options.against else [])], table)


if __name__ == "__main__":
    main()
