"""What `run`, `sweep`, `explore`, `replay` and the pytest helpers share: clean runs, trials and their judging."""
