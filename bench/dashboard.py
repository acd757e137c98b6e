#!/usr/bin/env python3
"""Times the MNIST job on all cores with and without a dashboard, and with a headless Chromium on the same cores."""

import contextlib
import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from harness import RAYLITE, cluster, medians, parse_arguments, print_table, run

WATCHERS = ("nobody", "a browser on another machine", "Chromium on the same cores")


@contextlib.contextmanager
def running(*words: object) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def train(data: Path, watcher: str) -> float:
    with (
        cluster() as home,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        contextlib.ExitStack() as stack,
    ):
        if watcher != WATCHERS[0]:
            dashboard = stack.enter_context(running(RAYLITE, "dashboard", "--json"))
            link = json.loads(next(iter(dashboard.stdout or [])))["url"]
        if watcher == WATCHERS[2]:
            options = [
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--remote-debugging-port=0",
                f"--user-data-dir={profile}",
            ]
            stack.enter_context(running("chromium", *options, link))
            time.sleep(5)  # Its own start is not the dashboard's cost.
        job = run(
            [RAYLITE, "submit", "mnist", "--json", "--detach", "--epochs", 3, "--data", data, "--out", home / "run"]
        )[0]["job"]
        with running(RAYLITE, "logs", "--follow", "--json", job) as log:
            while (
                watcher == WATCHERS[1]
                and '"running"' in urllib.request.urlopen(link.replace("?", "state?")).read().decode()
            ):
                time.sleep(5)
            rate: float = json.loads(log.communicate()[0].splitlines()[-1])["samples_per_s"]
        return rate


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("data", type=Path, help="MNIST's folder"))
    rates = medians(arguments.rounds, lambda: {watcher: train(arguments.data, watcher) for watcher in WATCHERS})
    rows = [[who, f"{rate:,.0f}", f"{1 - rate / rates[WATCHERS[0]]:.1%}"] for who, rate in rates.items()]
    print_table([["Watched by", "Samples a second", "Cost"], *rows])


if __name__ == "__main__":
    main()
