"""Using a trained network on many inputs."""
