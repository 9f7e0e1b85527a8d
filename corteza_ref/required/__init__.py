"""A host's own state. Unlike audit records these writes are required: one that fails raises."""
