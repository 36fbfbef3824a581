"""The cortex and its patches, recordings, source estimation and simulation."""

from .cortex import (
    adjacency,
    cortex_sites,
    is_on_cortex,
    patch_radius_mm,
    patches,
    region_patch,
    to_stc,
    usual_region,
    write_maps,
)
from .loading import Simulation, Study, export_study, load_study, unplanted
from .recordings.checks import check_table, evoked_strength
from .recordings.files import find_people
from .recordings.matching import read_mapping
from .recordings.preparation import Settings, prepare_person
from .recordings.sources import estimate_sources, make_inverse
from .simulation.effects import Effect, central_site, random_effects, recovery, usual_effects
from .simulation.examples import write_example_study
from .simulation.meg import simulate_study, template_head
from .studies import is_simulated, open_study, recorded_stimuli, study_sites

__all__ = [
    "Effect",
    "Settings",
    "Simulation",
    "Study",
    "adjacency",
    "central_site",
    "check_table",
    "cortex_sites",
    "estimate_sources",
    "evoked_strength",
    "export_study",
    "find_people",
    "is_on_cortex",
    "is_simulated",
    "load_study",
    "make_inverse",
    "open_study",
    "patch_radius_mm",
    "patches",
    "prepare_person",
    "random_effects",
    "read_mapping",
    "recorded_stimuli",
    "recovery",
    "region_patch",
    "simulate_study",
    "study_sites",
    "template_head",
    "to_stc",
    "unplanted",
    "usual_effects",
    "usual_region",
    "write_example_study",
    "write_maps",
]
