"""The DNN-HMM recogniser: its architectures, training, adaptation and evaluation."""
