"""Importing Paddle, devices and seeds, version checks, and distributed training."""
