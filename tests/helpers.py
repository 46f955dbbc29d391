import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from streamlit.testing.v1 import AppTest

from kmexp.base.home import scratch_path
from kmexp.datasets import library
from kmexp.datasets.importing.options import ImportOptions
from kmexp.ui.common.frame import PAGES
from kmexp.ui.common.text import literal

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
HOSTILE = ["=1+1", "@c", 'a"b; drop table x --', "**bold** ![i](x.png) <b>t</b>"]
UNREPEATABLE = ["runtime_s", "plain_runtime_s", "threads", "host"]
CRASHER = """
import ctypes, os, pathlib, signal, time
import numpy as np

native = ctypes.pythonapi  # which cannot be pickled


class Crasher:
    def __init__(self, n_clusters, end="segfault"):
        self.n_clusters, self.end = n_clusters, end

    def fit(self, X):
        with pathlib.Path(__file__).with_name("calls").open("a") as calls:
            print(self.end, os.getpid(), file=calls)
        os.write(1, b"chatter")
        if self.end == "forked" and os.fork() == 0:  # a helper that outlives it
            time.sleep(3600)
        if self.end in ("segfault", "forked"):
            native.Py_IncRef(ctypes.c_void_p(8))
        if self.end == "abort":
            os.abort()
        if self.end == "exit":
            os._exit(0)
        if self.end == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.end == "never":
            sum(range(10**13))  # which lets nothing else in the process run
        if self.end == "spoil":
            from kmexp import KMeans

            KMeans.__init__ = lambda *_, **__: ctypes.string_at(0)
        self.labels_ = np.arange(len(X)) % self.n_clusters
"""


def import_text(content, name="data", **options):
    path = scratch_path()
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return library.import_files([path], name, ImportOptions.of(options.pop("roles", {}) | options), replace=True)


def stored(dataset, *columns):
    with dataset.connect() as connection:
        rows = connection.execute(f"SELECT {', '.join(columns)} FROM lines ORDER BY line, rowid").fetchall()
    return [row[0] for row in rows] if len(columns) == 1 else rows


def shop_lines(seed=0, customers=120):
    """Three kinds of customer, each with its own pace, prices and favourite items."""
    rng, lines, basket = np.random.default_rng(seed), [], 0
    for customer in range(customers):
        kind = customer % 3
        tastes = np.where(np.arange(60) // 20 == kind, 12.0, 1.0)
        for day in rng.integers(0, (360, 360, 120)[kind], (14, 5, 2)[kind]):
            basket += 1
            for item in rng.choice(60, 3, replace=False, p=tastes / tastes.sum()):
                amount = round(float(rng.uniform(1, 2)) * (20, 5, 1)[kind], 2)
                lines.append(
                    (
                        f"c{customer}",
                        f"b{basket}",
                        date(2024, 1, 1) + timedelta(int(day)),
                        f"i{item}",
                        f"g{item // 10}",
                        1,
                        amount,
                    )
                )
    return lines


def shop_csv(lines=None):
    rows = (",".join(map(str, line)) for line in lines or shop_lines())
    return "\n".join(["customer,invoice,date,item,category,quantity,amount", *rows])


def start(*arguments):
    command = [sys.executable, "-m", "kmexp", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return value


def contents(folder):
    """Every file's bytes. Locks are empty, and come and go."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def opened(name, **address):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=180)
    app.switch_page(PAGES[name][0])
    app.query_params.update(address)
    return checked(app.run())


def checked(app):
    assert not app.exception
    return app


def by_label(widgets, label):
    return next(widget for widget in widgets if widget.label == literal(label) or widget.label == label)
