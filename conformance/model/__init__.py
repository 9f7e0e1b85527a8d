"""Plain data that every layer shares: what a command observed, and the graded report."""
