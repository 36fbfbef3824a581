"""How the searchlight's time grows with ten times the sites, the people and the words."""

import numpy as np
from searchlight import seconds, study

from brainnb import brain, rsa

LATENCIES_MS = range(0, 100, 10)


def timed(n_sites: int, n_people: int, n_words: int) -> float:
    cortex = brain.cortex_sites("all")
    points_mm = brain.cortex.positions_mm(cortex)
    sites = cortex[
        np.sort(np.argsort(np.linalg.norm(points_mm - points_mm[1172], axis=1))[:n_sites])
    ]
    responses, models = study(n_words, n_sites, n_frames=4, n_samples=150)
    people, patches = {str(n): responses for n in range(n_people)}, brain.patches(sites)
    return seconds(
        lambda: [
            rsa.searchlight(one, models, patches, latencies_ms=LATENCIES_MS)
            for one in people.values()
        ]
    )


def main() -> None:
    for name, small, large in (
        ("sites", (2048, 1, 100), (20_480, 1, 100)),
        ("people", (600, 1, 100), (600, 10, 100)),
        ("words", (600, 1, 80), (600, 1, 800)),
    ):
        before, after = timed(*small), timed(*large)
        print(
            f"ten times the {name} {small}: {before:.2f} s to {after:.2f} s, {after / before:.1f} "
            "times"
        )


if __name__ == "__main__":
    main()
