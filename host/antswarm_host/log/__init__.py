"""The trial log: one SQLite file of raw counts, for real and simulated trials alike."""
