"""The reference implementation of Corteza's audit records."""
