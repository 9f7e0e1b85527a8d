"""Every report format, drawn from one result model."""
