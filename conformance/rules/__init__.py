"""The catalogue and the judgements: evidence in, findings out, no I/O."""
