"""The cortex and its patches, recordings, source estimation and simulation."""

from .cortex import adjacency, cortex_sites, is_on_cortex, patches, region_patch, to_stc
from .responses import is_simulated, open_study, recorded_stimuli, study_sites
from .simulation import (
    Effect,
    central_site,
    random_effects,
    recovery,
    simulate_study,
    template_head,
)
from .sources import estimate_sources, make_inverse
