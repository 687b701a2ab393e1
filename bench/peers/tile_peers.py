"""Times the peers of the tile kernels that need PyTorch: a plain Triton product, and FlashAttention-2.

Run it on the same GPU as `bench tiles/short_kernel -d cuda` and the example `attention`, whose sizes it has.
"""

import statistics

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel

SIZE, HEADS, FEATURES = 4096, 32, 128
SHAPES = [(128, 256, 3, 8), (128, 128, 3, 8), (128, 128, 4, 4), (256, 128, 3, 8)]


@triton.autotune(
    [triton.Config({"ROWS": r, "COLUMNS": c}, num_stages=s, num_warps=w) for r, c, s, w in SHAPES], key=["size"]
)
@triton.jit
def rectified_product(a, b, out, size, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Tiles of pointers, masks along the inner axis, and blocks in bands of eight."""
    band = 8 * tl.cdiv(size, COLUMNS)
    block = tl.program_id(0)
    rows = (block // band * 8 + block % 8) * ROWS + tl.arange(0, ROWS)
    columns = block % band // 8 * COLUMNS + tl.arange(0, COLUMNS)
    inner = tl.arange(0, 64)
    left = a + rows[:, None] * size + inner[None, :]
    right = b + inner[:, None] * size + columns[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for done in range(0, size, 64):
        remains = inner < size - done
        sums = tl.dot(tl.load(left, remains[None, :], 0.0), tl.load(right, remains[:, None], 0.0), sums)
        left += 64
        right += 64 * size
    tl.store(out + rows[:, None] * size + columns[None, :], tl.maximum(sums, 0.0).to(tl.float16))


def milliseconds(work, runs=200):
    """The median of five batches of calls back to back."""
    samples = []
    for _ in range(6):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(runs):
            work()
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) / runs)
    return statistics.median(samples[1:])


def main():
    a, b, out = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float16) for _ in range(3))

    def product():
        rectified_product[lambda shape: (SIZE // shape["ROWS"] * (SIZE // shape["COLUMNS"]),)](a, b, out, SIZE)

    product()
    torch.testing.assert_close(out, torch.relu(a @ b), atol=0.3, rtol=0.01)
    print(f"triton: {milliseconds(product):.3f} ms, with {rectified_product.best_config}")

    q, k, v = (torch.randn(1, HEADS, SIZE, FEATURES, device="cuda", dtype=torch.float16) for _ in range(3))
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        time = milliseconds(lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True))
    print(f"FlashAttention-2: {time:.3f} ms")


main()
