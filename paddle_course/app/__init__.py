"""The command line, the tour and the playground."""
