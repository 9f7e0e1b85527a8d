"""How a live writer is tested, whichever command asked and whichever driver starts it.

1. `clean`: the driver runs the work with no fault, to show what the writer owes and which calls it makes.
2. `plan`: those calls (`points`) and the `kinds` of fault give the trials, and the states that `crashes` would leave.
3. `trials`: each trial is one more run by the driver, whose observations go to `judging`.
4. `series`: carries out a plan, checks an accusation against a third clean run, and hands outcomes to `grouping`.
"""
