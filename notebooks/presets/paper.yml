# The sizes of Wingfield et al. (2022), for a GPU. Add your own corpus and stimuli.
n_realignments: 2
n_states: 6027
hidden_width: 1000
bottleneck_width: 26
recipe: paper
compare_recipes: false
n_epochs: 20
n_stimuli: 400
n_people: 16
sample_rate_hz: 1000
n_permutations: 5000
device: cuda
