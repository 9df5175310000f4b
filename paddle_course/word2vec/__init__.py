"""Learn word vectors from text, with skip-gram or CBOW."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: --help needs no Paddle.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
