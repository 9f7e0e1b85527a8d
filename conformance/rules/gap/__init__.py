"""Every record is written or declared lost."""
