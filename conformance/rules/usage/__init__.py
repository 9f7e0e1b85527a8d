"""Token counts and costs, and what a total says of itself."""
