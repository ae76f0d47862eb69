"""The commands that make the shipped weights and the recorded results."""
