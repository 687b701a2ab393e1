#include "algorithms/src/tuning.hpp"

#include "backends/src/cpu/vectors.hpp"
#include "runtime/src/memory/allocation.hpp"

#include <lambent/var.hpp>

#include <algorithm>
#include <utility>

namespace lambent::algorithms {
namespace {

thread_local const Tuning* forced = nullptr;

/// The floats in a vector register of the cpu device, which LAMBENT_CPU_TARGET may hold below what the processor has.
int vector_lanes() {
    static const int lanes = register_bytes(backends::cpu::chosen_vectors()) / 4;
    return lanes;
}

/// AMD's cores with AVX-512 fetch fastest along one stream, with few other instructions between the loads.
std::optional<Tile> plain_reduction() {
    if (backends::cpu::is_amd() && vector_lanes() == 16) return Tile{.threads = 32, .groups = 16, .rounds = 64};
    return std::nullopt;
}

} // namespace

Tuning gpu_tuning() {
    return {
        .many_warps = true,
        .chained_scan = true,
        .reduce = {.threads = 256, .run = 4, .groups = 4, .rounds = 8},
        .reduce_across = {.run = 8, .rounds = 16},
        .scan = {.threads = 256, .run = 4, .groups = 16},
        .histogram = {.threads = 256, .run = 4, .groups = 4},
        .sort = {.threads = 384, .groups = 24},
        .short_sort = {.threads = 512, .groups = 24},
        .product = {.rows = 128, .columns = 128, .depth = 16, .thread_rows = 8, .thread_columns = 16, .lanes = 4},
        .small_product = {.rows = 64, .columns = 64, .depth = 16, .thread_rows = 4, .thread_columns = 4, .lanes = 8},
        .fourier = {.bytes = 72 << 10},
        .few_tiles = 512};
}

Tuning cpu_tuning() {
    const int lanes = vector_lanes();
    // Twelve accumulators, with their operands, just fit in 16 registers. AVX-512 has 32.
    const int vectors = lanes == 16 ? 4 : 2;
    const ProductTile product{.rows = 48 * vectors,
                              .columns = 256,
                              .depth = 512 / vectors,
                              .thread_rows = 6,
                              .thread_columns = vectors,
                              .lanes = lanes};
    ProductTile small_product = product;
    small_product.rows = 24;
    small_product.columns = 64;
    return {.chained_scan = true,
            .reduce = {.threads = 32, .groups = 4, .rounds = 256},
            .many_streams = true,
            .reduce_plain = plain_reduction(),
            .reduce_across = {.run = 8, .rounds = 2},
            .scan = {.threads = lanes, .groups = 8, .rounds = 4096 / lanes},
            .histogram = {.groups = 4, .rounds = 2048},
            .sort = {.groups = 4, .rounds = 2048},
            .short_sort = {.groups = 4, .rounds = 8192},
            .product = product,
            .small_product = small_product,
            .fourier = {.lanes = lanes, .radix = lanes == 16 ? 16 : 8, .bytes = 544 << 10}};
}

Tuning serial_tuning() {
    Tuning tuning = cpu_tuning();
    tuning.chained_scan = false;
    tuning.reduce = {.run = 16, .rounds = 16};
    tuning.many_streams = false;
    tuning.reduce_plain.reset();
    tuning.fourier = {.radix = 8, .bytes = 40 << 10};
    tuning.scan = {.run = 8, .rounds = 128};
    tuning.product = tuning.small_product = {
        .rows = 32, .columns = 64, .depth = 256, .thread_rows = 4, .thread_columns = 4, .lanes = 1};
    return tuning;
}

Tuning tuning_for(Device device) {
    const DeviceInfo& info = device.info();
    Tuning tuning = forced                                         ? *forced
                    : info.is_gpu && info.max_block_threads >= 256 ? gpu_tuning()
                    : device.name().starts_with("opencl")          ? serial_tuning()
                                                                   : cpu_tuning();
    if (info.max_shared_bytes < (96 << 10) || info.max_block_threads < tuning.sort.threads) {
        tuning.sort.threads = std::min(tuning.sort.threads, 256);
    }
    tuning.fourier.bytes = std::min(tuning.fourier.bytes, info.max_shared_bytes - 1024);
    tuning.chained_scan &= info.has_forward_progress && info.has_64_bit_atomics;
    tuning.wide_atomics &= info.has_64_bit_atomics;
    tuning.doubles &= info.has_double;
    tuning.tensor_cores |= forced == nullptr && driver_of(*detail::Inside::of(device)).has_tensor_cores();
    return tuning;
}

bool is_tuning_forced() { return forced != nullptr; }

TuningScope::TuningScope(const Tuning& tuning) : tuning_(tuning), outer_(std::exchange(forced, &tuning_)) {}

TuningScope::~TuningScope() { forced = outer_; }

} // namespace lambent::algorithms
