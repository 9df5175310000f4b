from .parallel import configure_speed as configure_speed
from .patching import fast_kernels as fast_kernels
