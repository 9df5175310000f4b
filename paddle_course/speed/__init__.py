"""Everything that exists only for speed. A lesson gives the same results without it."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: most of them need Paddle.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
