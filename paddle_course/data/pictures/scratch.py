"""Arrays that may be larger than memory."""

import math
import shutil
import tempfile

import numpy as np

from paddle_course.data.downloads import cache_folder
from paddle_course.errors import CourseError, file_errors

MAX_BYTES_IN_MEMORY = 256 << 20


def scratch_array(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros. A large one lives in a nameless file, which is gone when the process is."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MAX_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    folder = cache_folder()  # not /tmp, which is often memory itself
    with file_errors(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
        if size > shutil.disk_usage(folder).free:
            raise CourseError(
                f"{folder}: the decoded pictures need {size / 1e9:.1f} GB there. "
                "Make room, or set PADDLE_COURSE_CACHE to a folder on another disk."
            )
        with tempfile.TemporaryFile(dir=folder) as file:
            return np.memmap(file, dtype, "w+", shape=shape)
