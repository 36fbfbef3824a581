# A real recogniser from five hours of speech, within an hour on two cores.
# Add -p corpus, -p test_corpus and -p stimuli for files that you have.
corpus: mini-librispeech
test_corpus: mini-librispeech-dev
language_model: general
n_realignments: 2
n_states: 1500
hidden_width: 512
recipe: modern
compare_recipes: false
n_epochs: 10
nagamine_epochs: 12
# Notebook 05 compares five networks by the paper's recipe, so they are smaller.
comparison_width: 384
comparison_epochs: 12
