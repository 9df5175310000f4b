"""Tables: from a file to the numbers that a model takes."""
