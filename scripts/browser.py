"""Opens a local file in headless Chromium, for the checks of the pages that netbench writes.

Needs the `playwright` package, and Chromium on the PATH or in $CHROMIUM. As a command, it takes a
screenshot of an HTML or SVG file:

    python scripts/browser.py PAGE PICTURE.png [WIDTH]
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import ConsoleMessage, Page, Route, sync_playwright


def chromium() -> str:
    for name in (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"):
        if name and (path := shutil.which(name)):
            return path
    sys.exit("found no Chromium; install it, or set CHROMIUM")


@contextmanager
def open_page(path: Path, width: int = 1280, height: int = 900) -> Iterator[Page]:
    """Yields the loaded page. Afterwards, exits with an error if the page was malformed XML, logged
    an error, threw, opened a dialog, or asked for anything outside its own file."""
    url = path.resolve().as_uri()
    faults: list[str] = []

    def only_itself(route: Route) -> None:
        if route.request.url == url:
            route.continue_()
        else:
            faults.append(f"asked for {route.request.url}")
            route.abort()

    def logged(message: ConsoleMessage) -> None:
        if message.type == "error":
            faults.append(f"logged {message.text}")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium(), args=["--disable-gpu", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": width, "height": height})
        page.route("**/*", only_itself)
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(f"threw {error}"))
        page.on("dialog", lambda dialog: faults.append(f"opened a dialog: {dialog.message}"))
        page.on("dialog", lambda dialog: dialog.dismiss())
        page.goto(url)
        faults += page.locator("parsererror").all_text_contents()
        yield page
        browser.close()
    if faults:
        sys.exit(f"{path}: " + "; ".join(faults))


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    path = Path(sys.argv[1])
    with open_page(path, *map(int, sys.argv[3:])) as page:
        if path.suffix == ".svg":
            page.locator("svg").first.screenshot(path=sys.argv[2])
        else:
            page.screenshot(path=sys.argv[2], full_page=True)


if __name__ == "__main__":
    main()
