"""The commands: train, evaluate, export and predict."""
