import numpy as np


def random_boxes(rng, count, image_size):
    """xyxy boxes of all sizes, inside a (height, width)."""
    room = np.array(image_size[::-1])
    sizes = np.exp(rng.uniform(np.log(4), np.log(room), (count, 2)))
    corners = rng.uniform(0, room - sizes)
    return np.hstack([corners, corners + sizes])
