# The smallest run that still trains and fits: for the tests, and for trying a change.
n_utterances: 130
n_stimuli: 24
n_states: 150
hidden_width: 64
n_epochs: 8
compare_recipes: false
nagamine_epochs: 6
n_people: 8
sample_rate_hz: 100
mask: [transversetemporal, superiortemporal]
planted_strength: 4
first_latency_ms: 0
latency_step_ms: 20
last_latency_ms: 200
n_permutations: 100
alpha: 0.05
pretrained: [whisper]
n_sentences: 24
n_components: 6
first_lag_ms: 0
last_lag_ms: 200
n_folds: 3
penalties: [0.1, 10]
