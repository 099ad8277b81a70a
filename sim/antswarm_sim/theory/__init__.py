"""What the counts will be, worked out rather than simulated."""
