"""The rules, a module or a folder for each area. Each is declared beside its logic, which never touches the disk."""
