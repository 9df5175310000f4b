"""Kernels that Numba compiles. Loading it takes half a second, so each loads at its first use."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(
    __name__, ["batch_norm", "convolution", "dropout", "elementwise", "lstm", "plans"]
)
