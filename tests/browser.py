"""A browser for the tests of pages. `python -m tests.browser` fetches one if none starts."""

import os
import shlex
import shutil
import subprocess
import sys

from playwright.sync_api import Error, sync_playwright

_PLAYWRIGHT = f"{shlex.quote(sys.executable)} -m playwright"
_APT = ("" if os.geteuid() == 0 else "sudo ") + "env DEBIAN_FRONTEND=noninteractive apt-get -qq"
# From the least to the most that they change on the machine.
_WAYS_TO_FETCH = [
    f"{_PLAYWRIGHT} install --only-shell chromium",
    f"{_APT} update && {_APT} install --yes chromium",
    f"{_PLAYWRIGHT} install-deps chromium",
]


def launch(playwright):
    """The first that starts: one on the path, or Playwright's own."""
    for path in filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        try:
            return playwright.chromium.launch(executable_path=path)
        except Error:
            continue
    return playwright.chromium.launch()


def _starts():
    with sync_playwright() as playwright:
        try:
            launch(playwright).close()
        except Error:
            return False
    return True


def fetch():
    ways = iter(_WAYS_TO_FETCH)
    while not _starts():
        if not (command := next(ways, None)):
            sys.exit("The tests of pages need Chromium, and none could be fetched. Install it.")
        print(f"No browser starts. Trying: {command}", flush=True)
        subprocess.run(command, shell=True, check=False)


if __name__ == "__main__":
    fetch()
