"""From a lab's files to the trial table, and from there to responses."""
