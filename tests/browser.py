"""``brainnb lab`` in Chromium, for the tests and for ``benchmarks/explorers.py``."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time

import nbformat
from command import BRAINNB
from playwright.sync_api import expect, sync_playwright


@contextlib.contextmanager
def jupyterlab(folder):
    """A browser page, and the address of a server that was started in this folder."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"lab --no-browser --allow-root --ip 127.0.0.1 --port {port}"
    options += " --IdentityProvider.token=test --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    settings = {
        f"JUPYTERLAB_{kind}_DIR": str(folder / ".lab") for kind in ("SETTINGS", "WORKSPACES")
    }
    server = subprocess.Popen(
        [*BRAINNB, *options.split()], cwd=folder, env=os.environ | settings, start_new_session=True
    )
    try:
        for _ in range(120):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1400, "height": 1300})
            yield page, f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def run_all_cells(page, address, name):
    page.goto(f"{address}/lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token=test")
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=90_000)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()


def explore_in_new_notebook(page, address, folder, result):
    """Run the manual's two lines, and return the explorer's first picture."""
    cell = nbformat.v4.new_code_cell(f"from brainnb import widgets\n\nwidgets.explore({result!r})")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata=kernel), folder / "notebooks/new.ipynb"
    )
    run_all_cells(page, address, "new")
    picture = page.locator(".brainnb-picture").first
    expect(picture).to_be_visible(timeout=120_000)
    return picture
