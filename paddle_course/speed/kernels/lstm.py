"""The LSTM. Each thread takes some sequences through all time steps."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from paddle_course.backend.setup import Tensor, paddle
from paddle_course.speed.arrays import Array, Backward, allocate, as_array, as_tensor
from paddle_course.speed.autograd import apply_kernel
from paddle_course.speed.kernels.compiling import jit, jit_inline
from paddle_course.speed.threads import run_shards

f32 = np.float32
STEP_CYCLES = 30_000  # what each thread's Python costs the others at each time step


def run_layers(
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    lengths: Tensor | None,
    is_bidirectional: bool,
) -> tuple[Tensor, None, list[Tensor]]:
    """What Paddle's `rnn` operator gives. `weights` has all matrices, and then all biases."""
    active = np.ones(x.shape[:2], bool)
    if lengths is not None:
        active = np.arange(len(x))[:, None] < lengths.numpy()
    biases, outputs, last_hidden, last_cell = weights[len(weights) // 2 :], [], [], []
    for cell in range(len(states[0])):
        is_reversed = is_bidirectional and cell % 2 == 1
        hidden, cell_state = apply_kernel(
            partial(_run_direction, active[::-1] if is_reversed else active),
            _reject_second_derivative,
            x.flip(0) if is_reversed else x,
            *(state[cell] for state in states),
            *weights[2 * cell : 2 * cell + 2],
            biases[2 * cell] + biases[2 * cell + 1],
            saved=[3, 4],
            view=as_array,
        )
        outputs.append(hidden.flip(0) if is_reversed else hidden)
        last_hidden.append(hidden[-1])
        last_cell.append(cell_state)
        if is_reversed or not is_bidirectional:  # the layer is complete
            x, outputs = paddle.concat(outputs, axis=2), []
    if lengths is not None:
        x = x * as_tensor(active[:, :, None].astype(f32))
    return x, None, [paddle.stack(last_hidden), paddle.stack(last_cell)]


def _reject_second_derivative(*_: Tensor) -> None:
    raise RuntimeError("Paddle's LSTM has no second derivative.")


def _run_direction(
    active: Array, x: Array, h0: Array, c0: Array, w_ih: Array, w_hh: Array, bias: Array
) -> tuple[list[Array], Backward]:
    """The hidden states [T,N,H] and the last cell state [N,H], for x [T,N,I].

    Where `active` [T,N] is False, a sequence keeps its states. w_ih is [4H,I], w_hh is [4H,H],
    and the gates are in the order input, forget, candidate, output.
    """
    (steps, batch_size, _), size = x.shape, h0.shape[1]
    hidden, last_cell = allocate((steps, batch_size, size)), allocate(c0.shape)
    cycles = steps * batch_size * (w_ih.size + w_hh.size) / 12
    recurrent = np.ascontiguousarray(w_hh.T)

    def forward_shard(shard: slice) -> tuple:
        inputs = x[:, shard].copy()
        gates = (inputs.reshape(-1, x.shape[2]) @ w_ih.T).reshape(steps, -1, 4 * size)
        h, c = allocate((2, steps + 1, gates.shape[1], size))
        h[0], c[0], flags = h0[shard], c0[shard], np.ascontiguousarray(active[:, shard])
        for t in range(steps):
            _forward_step(flags[t], gates[t], h[t] @ recurrent, bias, h[t : t + 2], c[t : t + 2])
        hidden[:, shard], last_cell[shard] = h[1:], c[-1]
        return shard, flags, inputs, gates, h, c

    shards = run_shards(forward_shard, batch_size, cycles, steps * STEP_CYCLES)

    def backward(needed: list[bool], dhidden: Array, dcell: Array) -> list[Array]:
        dx, dh0, dc0 = allocate(x.shape), np.zeros(h0.shape, f32), dcell.copy()
        dhidden = np.ascontiguousarray(dhidden)

        def backward_shard(index: slice) -> tuple[Array, Array, Array]:
            shard, flags, inputs, gates, h, c = shards[index.start]
            dgates, dh, dc = allocate(gates.shape), dh0[shard], dc0[shard]
            product = np.zeros_like(dh)
            for t in reversed(range(steps)):
                dy, states = dhidden[t, shard], c[t : t + 2]
                _backward_step(flags[t], gates[t], states, dy, product, dh, dc, dgates[t])
                np.matmul(dgates[t], w_hh, out=product)
            dh += product
            rows = dgates.reshape(-1, 4 * size)
            if needed[0]:
                dx[:, shard] = (rows @ w_ih).reshape(inputs.shape)
            dw_ih = rows.T @ inputs.reshape(len(rows), -1)
            return dw_ih, rows.T @ h[:-1].reshape(len(rows), -1), rows.sum(axis=0)

        gradients = run_shards(backward_shard, len(shards), np.inf)
        return [dx, dh0, dc0, *(np.sum(parts, axis=0) for parts in zip(*gradients, strict=True))]

    return [hidden, last_cell], backward


@jit_inline
def _tanh(x: np.float32) -> np.float32:
    """tanh x = m / (m + 2) for m = e²ˣ - 1. Unlike the C library's, it compiles to SIMD."""
    t = (f32(-10) if x < -10 else f32(10) if x > 10 else x) / f32(32)
    m = t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * f32(1 / 120)))))
    for _ in range(6):  # from eᵗ - 1 to e²ᵗ - 1
        m *= m + f32(2)
    return m / (m + f32(2))


@jit
def _forward_step(
    active: Array, gates: Array, product: Array, bias: Array, h: Array, c: Array
) -> None:
    """Activate gates + product + bias in place, and go from the states h[0], c[0] to h[1], c[1]."""
    size = h.shape[2]
    for n in range(len(gates)):
        row, recurrent = gates[n], product[n]
        for j in range(4 * size):  # sigmoid(x) = (1 + tanh(x / 2)) / 2
            scale = f32(1) if 2 * size <= j < 3 * size else f32(0.5)
            row[j] = f32(1) - scale + scale * _tanh(scale * (row[j] + recurrent[j] + bias[j]))
        i, f, g, o = row[:size], row[size:], row[2 * size :], row[3 * size :]
        for j in range(size):
            c[1, n, j] = f[j] * c[0, n, j] + i[j] * g[j] if active[n] else c[0, n, j]
        for j in range(size):
            h[1, n, j] = o[j] * _tanh(c[1, n, j]) if active[n] else h[0, n, j]


@jit
def _backward_step(
    active: Array,
    gates: Array,
    c: Array,
    dy: Array,
    product: Array,
    dh: Array,
    dc: Array,
    dgates: Array,
) -> None:
    """Fill dgates. The gradient of this step's h is dh + dy + product; dh and dc go a step back."""
    size, one = dh.shape[1], f32(1)
    for n in range(len(gates)):
        row, drow = gates[n], dgates[n]
        i, f, g, o = row[:size], row[size:], row[2 * size :], row[3 * size :]
        di, df, dg, do = drow[:size], drow[size:], drow[2 * size :], drow[3 * size :]
        for j in range(size):
            dh[n, j] += dy[n, j] + product[n, j]
        if not active[n]:
            drow[:] = 0
            continue
        for j in range(size):
            squashed = _tanh(c[1, n, j])
            do[j] = dh[n, j] * squashed * o[j] * (one - o[j])
            dc[n, j] += dh[n, j] * o[j] * (one - squashed**2)
        for j in range(size):
            di[j] = dc[n, j] * g[j] * i[j] * (one - i[j])
            dg[j] = dc[n, j] * i[j] * (one - g[j] ** 2)
        for j in range(size):
            df[j] = dc[n, j] * c[0, n, j] * f[j] * (one - f[j])
            dc[n, j] *= f[j]
        dh[n] = 0
