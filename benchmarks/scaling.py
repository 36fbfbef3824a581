"""How the searchlight's time grows with ten times the sites, the people and the words.

The sites are those nearest to Heschl's gyrus, each with its whole 20 mm patch. Within a mask, the
patches at its edge are smaller, and so faster.
"""

import numpy as np
from searchlight import seconds, study

from brainnb import brain, rsa
from brainnb.brain.sensors import positions_mm

LATENCIES_MS = range(0, 100, 10)


def timed(n_sites: int, n_people: int, n_words: int) -> float:
    cortex = brain.cortex_sites("all")
    centre = cortex.sel(site=brain.central_site("transversetemporal-lh"))
    distances_mm = np.linalg.norm(positions_mm(cortex) - positions_mm(centre), axis=1)
    patches = brain.patches(cortex)[np.sort(np.argsort(distances_mm)[:n_sites])]
    patches = patches[:, np.unique(patches.indices)]
    responses, models = study(n_words, patches.shape[1], n_frames=4, n_samples=150)
    people = responses.expand_dims(subject=range(n_people))
    return seconds(lambda: rsa.searchlight(people, models, patches, latencies_ms=LATENCIES_MS))


def main() -> None:
    for name, small, large in (
        ("sites", (2048, 1, 100), (20_480, 1, 100)),
        ("people", (600, 1, 100), (600, 10, 100)),
        ("words", (600, 1, 80), (600, 1, 800)),
    ):
        before, after = timed(*small), timed(*large)
        print(f"ten times the {name} of {small}: {before:.2f} s to {after:.2f} s")
        print(f"  {after / before:.1f} times")


if __name__ == "__main__":
    main()
