"""Writers that test the suite: broken ones that it must catch, and unusual ones that it must spare.

Each is a small patch of the reference, applied in a process of its own.
"""
