"""One module for each part of `params`: the functions that train it, and those that score it."""
