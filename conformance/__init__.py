"""The conformance suite for Corteza's audit records."""
