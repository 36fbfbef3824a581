"""From moving a control to the new pictures, and memory over 200 moves.

    python benchmarks/explorers.py RESULT_FOLDER ...    # such as results/04_rsa_mapping

The peer is one redraw of the surface by nilearn. The first folder's latency slider is also timed in
Chromium, from the key to the painted picture.
"""

import gc
import io
import sys
import tempfile
import time
from pathlib import Path

import ipywidgets
import numpy as np
import psutil
from nilearn import datasets, plotting
from searchlight import seconds

from brainnb import widgets

# For each picture, the time until the frame after its new image was decoded.
PRESS_KEY = """(key) => {
  const started = performance.now();
  const pictures = [...document.querySelectorAll(".brainnb-picture")];
  const painted = [pictures[0], pictures.at(-1)].map((picture) => new Promise((done) => {
    const afterFrame = () => setTimeout(() => done(performance.now() - started));
    const onLoad = () => picture.decode().then(() => requestAnimationFrame(afterFrame));
    picture.addEventListener("load", onLoad, { once: true });
  }));
  document.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", { key }));
  return Promise.all(painted);
}"""


def time_in_browser(result: str) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from browser import explore_in_new_notebook, jupyterlab

    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as (page, address):
        explore_in_new_notebook(page, address, Path(folder), str(Path(result).resolve()))
        times_ms = []
        for key in (["ArrowRight"] * 4 + ["ArrowLeft"] * 4) * 5:
            page.wait_for_timeout(300)
            times_ms.append(page.evaluate(PRESS_KEY, key))
    first_ms, all_ms = np.median(times_ms, axis=0)
    print(f"In Chromium, the map is painted after {first_ms:.0f} ms, and all after {all_ms:.0f} ms")


def nilearn_redraw() -> None:
    surface = datasets.fetch_surf_fsaverage()["infl_left"]
    plotting.plot_surf(surface, np.arange(10_242.0)).savefig(io.BytesIO())


def megabytes() -> float:
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def time_control(explorer: widgets.Explorer, name: str) -> None:
    control, firsts, totals, changed = explorer.controls[name], [], [], []
    picture = explorer.outputs[next(iter(explorer.figures))]
    picture.observe(lambda _: changed.append(time.perf_counter()), "value")
    for move in range(220):
        if move == 20:
            before = megabytes(), len(ipywidgets.widgets.widget._instances)
        started = time.perf_counter()
        control.index = (control.index + 1) % len(control.options)
        firsts.append(changed[-1] - started)
        totals.append(time.perf_counter() - started)
    print(
        f"  {name:<11} first picture {1000 * np.median(firsts):.0f} ms, all "
        f"{1000 * np.median(totals):.0f} ms; "
        f"200 moves add {megabytes() - before[0]:.0f} MB and "
        f"{len(ipywidgets.widgets.widget._instances) - before[1]} widgets"
    )


def main(folders: list[str]) -> None:
    print(f"nilearn, one hemisphere: {1000 * seconds(nilearn_redraw, 3):.0f} ms")
    for folder in folders:
        print(folder)
        explorer = widgets.explore(folder)
        for name in explorer.controls:
            if name in ("latency_ms", "layer", "phone"):
                time_control(explorer, name)
    time_in_browser(folders[0])


if __name__ == "__main__":
    main(sys.argv[1:])
