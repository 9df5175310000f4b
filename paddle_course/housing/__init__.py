"""Predict a column of a table, such as the price of a house."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: --help needs no Paddle.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
