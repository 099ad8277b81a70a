"""Random walks on networks: their size (section 6.1) and what their sensors read (section 6.3)."""
