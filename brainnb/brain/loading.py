"""One way to a study's people and sounds, whether they were recorded or are to be simulated."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import xarray as xr

from ..speech import Utterance
from ..speech.stimuli import StimulusSet, read_stimuli, with_stimuli
from ..store import Cache
from .cortex import cortex_sites
from .simulation.effects import Effect, random_effects, usual_effects
from .simulation.meg import simulate_study
from .studies import People, is_simulated, open_study, pick_subjects, recorded_stimuli, study_sites

Layers = Mapping[str, xr.DataArray]


@dataclass(frozen=True)
class Simulation:
    """How to make up a study where there are no recordings.

    Attributes
    ----------
    layers : callable
        From the words to the layers that can be planted, each stimulus x frame_ms x node. It is
        called only if a study is simulated.
    cache : Cache
        Where the study is kept.
    planted : "usual", "random" or list of Effect
        The usual is a hierarchy: FBK in the left Heschl's gyrus at 40 ms, L2 in the right superior
        temporal gyrus at 120 ms, and L7 at the front of the left one at 200 ms. A random one has a
        layer, a site and a latency in each hemisphere, drawn from the seed.
    mask : str or list of str
        The sites, as for ``cortex_sites``.
    n_people, sample_rate_hz, strength, n_repetitions, seed
        As for ``simulate_study``.
    """

    layers: Callable[[StimulusSet], Layers]
    cache: Cache
    planted: str | list[Effect] = "usual"
    mask: str | Sequence[str] = "auditory"
    n_people: int = 16
    sample_rate_hz: float = 200
    strength: float = 1
    n_repetitions: int = 1
    seed: int = 0


@dataclass(frozen=True)
class Study:
    """The people of a study and what they heard, as ``load_study`` gives them.

    Attributes
    ----------
    people : dict of DataArray
        The chosen people, as from ``open_study``.
    sites : DataArray, site
    stimuli : list of str
        What anybody heard, chosen or not, so that a person's fit is the same in any subset.
    words : StimulusSet or None
        The audio of those stimuli, and the rest of its folder; None without audio.
    folder : Path
        Where the people's files are.
    simulated : bool
        Whether the data are made up, now or earlier.
    holds_rdms : bool
        Whether the people have RDMs in place of responses.
    is_array_job : bool
        Whether one of several people was chosen.
    effects : list of Effect
        What was planted, if the study was simulated just now.
    planted_layers : dict of DataArray, stimulus x frame_ms x node
        The layers among which the effects were then chosen.
    """

    people: People
    sites: xr.DataArray
    stimuli: list[str]
    words: StimulusSet | None
    folder: Path
    simulated: bool
    holds_rdms: bool
    is_array_job: bool
    effects: list[Effect] = field(default_factory=list)
    planted_layers: Layers = field(default_factory=dict)

    @property
    def sounds(self) -> list[Utterance]:
        """The audio of the stimuli; empty if there is none."""
        return self.words.stimuli if self.words else []

    def __repr__(self) -> str:
        who = "1 person" if len(self.people) == 1 else f"{len(self.people)} people"
        return (
            f"{'Simulated' if self.simulated else 'Recorded'} "
            f"{'RDMs' if self.holds_rdms else 'responses'} of {who} to {len(self.stimuli)} "
            f"stimuli, at {len(self.sites)} sites"
        )


def load_study(
    recordings: str | PathLike | None,
    stimuli: str | Path | None = None,
    *,
    n_stimuli: int | None = None,
    subjects: Sequence | None = None,
    simulation: Simulation | None = None,
) -> Study:
    """Open a study, or simulate one if there are no recordings.

    Parameters
    ----------
    recordings : path or None
        A folder as for ``open_study``.
    stimuli : path, optional
        The folder of audio, or "sample". A simulation takes the sample by default; recordings
        never do. A ``.nc`` file of activations has no audio.
    n_stimuli : int, optional
        How many of the words a simulation uses.
    subjects : list, optional
        Picks people by name, or by the number in their name.
    simulation : Simulation, optional
        Used only without recordings.

    Returns
    -------
    Study
    """
    layers: Layers = {}
    effects: list[Effect] = []
    words: StimulusSet | None
    if recordings:
        has_audio = stimuli and Path(stimuli).suffix != ".nc"
        folder, words = Path(recordings), read_stimuli(str(stimuli)) if has_audio else None
    elif simulation:
        words = read_stimuli(stimuli or "sample", n_stimuli)
        layers = simulation.layers(words)
        effects = _effects(simulation, layers)
        folder = _simulate(simulation, layers, effects)
    else:
        raise ValueError("A study needs recordings, or else a simulation.")
    everyone = open_study(folder)
    people = {name: everyone[name] for name in pick_subjects(list(everyone), subjects)}
    heard = recorded_stimuli(everyone)
    return Study(
        people=people,
        sites=study_sites(everyone),
        stimuli=heard,
        words=with_stimuli(words, heard) if words else None,
        folder=folder,
        simulated=is_simulated(people),
        holds_rdms=any("pair" in person.dims for person in people.values()),
        is_array_job=len(people) == 1 < len(everyone),
        effects=effects,
        planted_layers=layers,
    )


def _effects(simulation: Simulation, layers: Layers) -> list[Effect]:
    if not isinstance(simulation.planted, str):
        return list(simulation.planted)
    if simulation.planted == "usual":
        return usual_effects(layers)
    if simulation.planted == "random":
        return random_effects(layers, simulation.seed)
    raise ValueError(f"planted is {simulation.planted!r}; it must be 'usual' or 'random'.")


def _simulate(simulation: Simulation, layers: Layers, effects: list[Effect]) -> Path:
    return simulate_study(
        layers,
        effects,
        cortex_sites(simulation.mask),
        simulation.cache,
        n_people=simulation.n_people,
        sample_rate_hz=simulation.sample_rate_hz,
        strength=simulation.strength,
        n_repetitions=simulation.n_repetitions,
        seed=simulation.seed,
    )


@contextlib.contextmanager
def unplanted(study: Study, simulation: Simulation) -> Iterator[People]:
    """A simulated study's control: the same people, words and noise, with nothing planted.

    Its files are large and quick to make, so they last only for a ``with`` block.

    Parameters
    ----------
    study : Study
    simulation : Simulation
        The one that made it.

    Yields
    ------
    dict of DataArray, stimulus x site x time_ms
    """
    with simulation.cache.scratch() as scratch:
        folder = _simulate(replace(simulation, cache=scratch), study.planted_layers, [])
        yield open_study(folder, list(study.people))
