"""From users' files, tables and sequences to checked numbers, factors and counts."""
