"""The rules, and the code that turns evidence into findings without touching the disk."""
