"""Readers of the files that learners bring. They return NumPy arrays and know no model."""
