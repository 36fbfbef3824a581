from .first_pass import align, align_split, unknown_words
