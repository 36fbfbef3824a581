# Real ECoG: 33 electrodes' responses to 165 natural sounds (Norman-Haignere et al. 2015, 2022).
# The first run downloads 42 MB from the authors' repositories.
recordings: ecog-sounds
stimuli: ecog-sounds
model: dnn
first_latency_ms: 10  # the recordings start with the sound, and Whisper's first frame 10 ms before it
