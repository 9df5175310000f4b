"""The mask that Paddle's dropout would draw, from the same generator, ten times as fast.

That generator is the 64-bit Mersenne Twister (Nishimura, 2000), and an element is dropped if its
number, divided by 2⁶⁴, is below the dropout rate.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from paddle_course.backend.setup import Tensor, paddle
from paddle_course.speed.arrays import Array, allocate
from paddle_course.speed.kernels.compiling import jit, jit_inline

STATE_SIZE, SHIFT = 312, 156
u64 = np.uint64


def draw_mask(shape: tuple[int, ...], rate: float) -> Array:
    """Zeros and 1 / (1 - rate). Paddle's CPU generator advances as it would for its own mask."""
    generator = paddle.base.core.default_cpu_generator()
    old = generator.get_state()
    *header, text = old.__getstate__()  # the words and the index in decimal, as C++ prints them
    state, mask = np.array([*map(int, bytes(text).split())], u64), allocate(shape)
    if len(state) != STATE_SIZE + 1:
        raise ValueError(f"The generator's state has {len(state)} words.")
    _fill_mask(state, np.float32(rate).item(), mask.reshape(-1))
    new = old.__new__(old.__class__)
    new.__setstate__((*header, list(" ".join(map(str, state.tolist())).encode())))
    generator.set_state(new)
    return mask


@cache
def matches_paddle(plain: Callable[..., Tensor]) -> bool:
    """C++ libraries differ in how they print a generator, so compare two masks with Paddle's."""
    state, ones = paddle.get_rng_state(), paddle.ones([500], "float32")
    expected = [plain(ones, None, 0.5, False, "upscale_in_train", 0, False) for _ in range(2)]
    paddle.set_rng_state(state)
    try:
        return all(np.array_equal(draw_mask((500,), 0.5), mask.numpy()) for mask in expected)
    except (AttributeError, TypeError, ValueError, RuntimeError):
        return False
    finally:
        paddle.set_rng_state(state)


@jit
def _fill_mask(state: Array, rate: float, mask: Array) -> None:
    """Fill `mask` with 0 or 1 / (1 - rate). `state`, the 312 words and then an index, advances."""
    threshold, scale = u64(rate * 2.0**63), np.float32(1 / (1 - rate))
    index, done = int(np.intp(state[STATE_SIZE])), 0
    while done < len(mask):
        if index == STATE_SIZE:
            for i in range(SHIFT):
                state[i] = _twist(state[i], state[i + 1], state[i + SHIFT])
            for i in range(SHIFT, STATE_SIZE - 1):
                state[i] = _twist(state[i], state[i + 1], state[i - SHIFT])
            state[STATE_SIZE - 1] = _twist(state[STATE_SIZE - 1], state[0], state[SHIFT - 1])
            index = 0
        words, block = state[index:STATE_SIZE], mask[done : done + STATE_SIZE - index]
        for i in range(len(block)):
            x = words[i] ^ (words[i] >> u64(29)) & u64(0x5555555555555555)
            x ^= (x << u64(17)) & u64(0x71D67FFFEDA60000)
            x ^= (x << u64(37)) & u64(0xFFF7EEE000000000)
            x ^= x >> u64(43)
            block[i] = np.float32(0) if x >> u64(1) < threshold else scale
        index, done = index + len(block), done + len(block)
    state[STATE_SIZE] = index


@jit_inline
def _twist(word: np.uint64, following: np.uint64, distant: np.uint64) -> np.uint64:
    x = (word & u64(0xFFFFFFFF80000000)) | (following & u64(0x7FFFFFFF))
    return distant ^ (x >> u64(1)) ^ (u64(0xB5026F5AA96619E9) if x & u64(1) else u64(0))
