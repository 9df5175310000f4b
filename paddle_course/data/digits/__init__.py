"""MNIST's files, and finding digits in a photo. For a photo, start at `extract.find_writing`."""
