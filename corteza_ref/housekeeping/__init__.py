"""Jobs that change or copy an audit directory at rest: pins, expiry, backup, restore, archive and cleanup."""
