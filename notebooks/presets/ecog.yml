# Real ECoG: 33 electrodes' responses to 165 natural sounds (Norman-Haignere et al. 2015, 2022).
# The first run downloads 42 MB from the authors' repositories.
recordings: ecog-sounds
stimuli: ecog-sounds
model: dnn
first_latency_ms: 10  # the recordings start with the sound, and Whisper's first frame 10 ms before it
first_lag_ms: 0
last_lag_ms: 300
scored_region:  # the electrodes that the authors chose for preferring speech
  - speech-elec1
  - speech-elec2
  - speech-elec3
  - speech-elec4
  - speech-elec5
  - speech-elec6
  - speech-elec7
  - speech-elec8
  - speech-elec9
  - speech-elec10
  - speech-elec11
  - speech-elec12
  - speech-elec13
  - speech-elec14
  - speech-elec15
