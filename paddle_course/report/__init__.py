"""Results, figures and comparisons."""
