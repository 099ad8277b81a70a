"""The paper's worlds: robots on the nodes of a regular graph, in synchronous rounds."""
