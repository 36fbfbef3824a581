# The best recogniser that two cores train in 90 minutes, from five hours of speech.
# Add -p corpus, -p test_corpus and -p stimuli for files that you have.
corpus: mini-librispeech
test_corpus: mini-librispeech-dev
language_model: general
n_realignments: 2
n_states: 1500
architecture: tdnn
hidden_width: 384
bottleneck_width: 160
n_epochs: 40
# Notebook 05 compares five networks of six layers, so they are smaller.
comparison_width: 256
comparison_epochs: 10
