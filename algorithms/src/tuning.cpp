#include "algorithms/src/tuning.hpp"

#include "backends/src/cpu/vectors.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/memory/device_state.hpp"

#include <algorithm>
#include <utility>

namespace lambent::algorithms {
namespace {

thread_local const Tuning* forced = nullptr;
thread_local bool is_in_step = false;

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

Tuning vector_tuning(int lanes) {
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
            .reduce_across = {.run = 8, .rounds = 2},
            .scan = {.threads = lanes, .groups = 8, .rounds = 4096 / lanes},
            .histogram = {.groups = 4, .rounds = 2048},
            .sort = {.groups = 4, .rounds = 2048},
            .short_sort = {.groups = 4, .rounds = 8192},
            .product = product,
            .small_product = small_product,
            .fourier = {.lanes = lanes, .radix = lanes == 16 ? 16 : 8, .bytes = 544 << 10}};
}

Tuning within(Tuning tuning, const DeviceInfo& info) {
    if (info.max_shared_bytes < (96 << 10) || info.max_block_threads < tuning.sort.threads) {
        tuning.sort.threads = std::min(tuning.sort.threads, 256);
    }
    tuning.fourier.bytes = std::min(tuning.fourier.bytes, info.max_shared_bytes - 1024);
    tuning.chained_scan &= info.has_forward_progress && info.has_64_bit_atomics;
    tuning.wide_atomics &= info.has_64_bit_atomics;
    tuning.doubles &= info.has_double;
    tuning.shared_bytes = info.max_shared_bytes;
    tuning.block_threads = info.max_block_threads;
    return tuning;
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
    Tuning tuning = vector_tuning(vector_lanes());
    tuning.reduce_plain = plain_reduction();
    return tuning;
}

Tuning serial_tuning() {
    Tuning tuning = vector_tuning(4);
    tuning.chained_scan = false;
    tuning.reduce = {.run = 16, .rounds = 16};
    tuning.many_streams = false;
    tuning.fourier = {.radix = 8, .bytes = 40 << 10};
    tuning.scan = {.run = 8, .rounds = 128};
    tuning.product = tuning.small_product = {
        .rows = 32, .columns = 64, .depth = 256, .thread_rows = 4, .thread_columns = 4, .lanes = 1};
    return tuning;
}

Tuning portable_tuning(detail::Plan plan) {
    using enum backends::DeviceClass;
    const backends::DeviceClass kind = plan.device_class;
    const bool is_modest = kind == serial || kind == small_gpu;
    DeviceInfo least;
    least.max_block_threads = is_modest ? 256 : 1024;
    least.max_shared_bytes = is_modest ? 32 << 10 : kind == large_gpu ? backends::large_gpu_shared_bytes : 1 << 20;
    least.has_forward_progress = least.has_64_bit_atomics = !is_modest;
    Tuning tuning = within(kind == serial                           ? serial_tuning()
                           : kind == small_gpu || kind == large_gpu ? gpu_tuning()
                                                                    : vector_tuning(4 << static_cast<int>(kind)),
                           least);
    tuning.is_portable = true;
    tuning.is_for_any_size = plan.is_for_any_size;
    if (plan.is_for_any_size) tuning.few_tiles = tuning.short_sort.rounds = 0;
    tuning.tensor_cores = kind == large_gpu && !plan.is_for_any_size;
    return tuning;
}

Tuning tuning_for(Device device) {
    if (forced != nullptr && forced->is_portable) return *forced;
    const DeviceInfo& info = device.info();
    Tuning tuning = within(forced                                         ? *forced
                           : info.is_gpu && info.max_block_threads >= 256 ? gpu_tuning()
                           : device.name().starts_with("opencl")          ? serial_tuning()
                                                                          : cpu_tuning(),
                           info);
    tuning.tensor_cores |= forced == nullptr && driver_of(detail::state_of(device)).has_tensor_cores();
    return tuning;
}

bool is_tuning_forced() { return forced != nullptr; }

void run_planned(Device device, const std::function<void()>& step) {
    if (forced != nullptr || is_in_step) return step();
    const auto leave = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(leave)> entered(&(is_in_step = true), leave);
    detail::run_by_plan(detail::state_of(device), [&](std::optional<detail::Plan> plan) {
        std::optional<TuningScope> scope;
        if (plan) scope.emplace(portable_tuning(*plan));
        step();
    });
}

bool rehearses_any_size() { return forced != nullptr && forced->is_for_any_size && detail::is_rehearsing(); }

TuningScope::TuningScope(const Tuning& tuning) : tuning_(tuning), outer_(std::exchange(forced, &tuning_)) {}

TuningScope::~TuningScope() { forced = outer_; }

} // namespace lambent::algorithms
