"""Random scenarios, shrunk when they fail, and the files that repeat them."""
