"""From what a command saw to a verdict: settings, selection, baselines and grading."""
