"""What every reader and writer of the format shares."""
