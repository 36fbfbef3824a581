"""The searchlight and training on a GPU, each against this machine's CPU in the same run."""

import os
import time

import numpy as np
import torch
from searchlight import seconds, study

from brainnb import brain, hmm, models, results, rsa, speech


def main() -> None:
    print(torch.cuda.get_device_name(), "beside", os.cpu_count(), "cores")
    patches = brain.patches(brain.cortex_sites("auditory-lh"))
    responses, rdms = study(400, patches.shape[0])
    n_rdms = patches.shape[0] * len(rsa.window_starts_ms(rdms, range(0, 251, 10)))
    fits = {}
    for device, n_threads in (("cuda", 1), ("cpu", 2), ("cpu", os.cpu_count())):
        os.environ["BRAINNB_THREADS"] = str(n_threads)
        taken = seconds(
            lambda device=device: fits.update(
                {device: rsa.searchlight(responses, rdms, patches, device=device)}
            )
        )
        print(f"searchlight, {device}, {n_threads} threads: {1000 * taken / n_rdms:.3f} ms an RDM")
    print(f"largest difference in rho: {float(abs(fits['cuda'] - fits['cpu']).max()):.1e}")

    cache, tying = results.Cache(), hmm.monophone_states()
    split = hmm.align_split(speech.read_split("sample"), cache)
    shape = models.architecture("BN7", tying.n_outputs, recipe="modern")
    n_frames = np.sum(models.LogMels(split.train, cache).lengths)
    for device in ("cuda", "cpu"):
        for seed in (0, 1):  # the first warms up
            started = time.perf_counter()
            models.train(
                shape,
                tying,
                split,
                "modern",
                n_epochs=3,
                seed=2 * seed + (device == "cpu"),
                device=device,
                cache=cache,
            )
        print(
            f"training at width 1000, {device}: "
            f"{3 * n_frames / (time.perf_counter() - started):,.0f} frames a second"
        )


if __name__ == "__main__":
    main()
