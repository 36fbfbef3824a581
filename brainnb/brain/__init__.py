"""The cortex and its patches, recordings, source estimation and simulation."""

from .cortex import (
    adjacency,
    cortex_sites,
    patch_radius_mm,
    patches,
    region_patch,
    usual_region,
)
from .loading import Simulation, Study, load_study, unplanted
from .maps import write_maps
from .recordings.channels import reference_channels
from .recordings.checks import check_table, cleaning_table, evoked_strength
from .recordings.cleaning import eye_channels
from .recordings.files import find_people
from .recordings.preparation import first_minutes
from .recordings.settings import Settings
from .recordings.study import Prepared, prepare_study
from .simulation.effects import Effect, central_site, recovery
from .simulation.examples import write_example_study
from .simulation.meg import simulate_study, template_head
from .simulation.stories import simulate_stories
from .stories import Stories, are_features, load_stories
from .studies import are_stories, open_study, study_sites

__all__ = [
    "Effect",
    "Prepared",
    "Settings",
    "Simulation",
    "Stories",
    "Study",
    "adjacency",
    "are_features",
    "are_stories",
    "central_site",
    "check_table",
    "cleaning_table",
    "cortex_sites",
    "evoked_strength",
    "eye_channels",
    "find_people",
    "first_minutes",
    "load_stories",
    "load_study",
    "open_study",
    "patch_radius_mm",
    "patches",
    "prepare_study",
    "recovery",
    "reference_channels",
    "region_patch",
    "simulate_stories",
    "simulate_study",
    "study_sites",
    "template_head",
    "unplanted",
    "usual_region",
    "write_example_study",
    "write_maps",
]
