#include "backends/src/cuda/cuda.hpp"
#include "backends/src/cuda/driver/program.hpp"
#include "backends/src/cuda/driver/stream.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <charconv>

namespace lambent::backends::cuda {
namespace {

/// LAMBENT_CUDA_TARGET keeps kernels to the instructions of an older GPU.
int held_capability() {
    constexpr const char* name = "LAMBENT_CUDA_TARGET";
    const std::string word = support::word_setting(name);
    if (word.empty()) return std::numeric_limits<int>::max();
    const std::size_t first_digit = word.starts_with("sm_") ? 3 : word.starts_with("sm") ? 2 : 0;
    int capability = 0;
    const char* const end = word.data() + word.size();
    if (std::from_chars(word.data() + first_digit, end, capability).ptr != end || capability < least_capability)
        support::reject_setting(name, "sm_50 or later, as in sm_80");
    return capability;
}

class CudaDriver final : public ContextDriver {
public:
    CudaDriver(const Api& api, int ordinal) : context_(api, ordinal) {
        std::array<char, 256> name{};
        std::size_t bytes = 0;
        int version = 0;
        context_.check(api.device_name(name.data(), name.size(), context_.device()), "describe itself");
        context_.check(api.device_bytes(&bytes, context_.device()), "describe itself");
        context_.check(api.driver_version(&version), "describe itself");

        using enum DeviceAttribute;
        info_.model = name.data();
        info_.driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
        info_.is_gpu = true;
        info_.memory_bytes = static_cast<std::int64_t>(bytes);
        info_.compute_units = attribute(multiprocessors);
        info_.max_block_threads = attribute(max_block_threads);
        info_.max_block = {attribute(max_block_x), attribute(max_block_y), attribute(max_block_z)};
        info_.max_blocks = {attribute(max_grid_x), attribute(max_grid_y), attribute(max_grid_z)};
        info_.max_shared_bytes =
            std::max<std::int64_t>(attribute(max_shared_bytes_on_request), most_static_shared_bytes);
        const std::int64_t resident_threads = std::int64_t{info_.compute_units} * attribute(multiprocessor_threads);
        items_to_fill_ = support::flag_setting("LAMBENT_CUDA_PACKETS") ? 1 : 2 * resident_threads;
        // A launch reserves local memory for every thread that the device can hold, whether or not it has that many.
        info_.max_local_bytes = std::min<std::int64_t>(511 << 10, info_.memory_bytes / resident_threads);
        const int capability = (10 * attribute(capability_major)) + attribute(capability_minor);
        capability_ = std::min(capability, held_capability());
        runs_kernels_ = capability >= least_capability && attribute(compute_mode) != prohibited_compute_mode;
    }

    Context& context() override { return context_; }
    const DeviceInfo& info() const override { return info_; }
    std::string_view backend() const override { return "cuda"; }
    std::string target() const override { return fmt::format("sm_{}", capability_); }
    bool has_tensor_cores() const override { return capability_ >= 80; }
    bool runs_kernels() const override { return runs_kernels_; }
    std::int64_t items_to_fill() const override { return items_to_fill_; }

    Executable assemble(Executable executable) override { return cuda::assemble(context_, std::move(executable)); }

    std::unique_ptr<Program> load(const Executable& executable) override {
        return std::make_unique<CudaProgram>(context_, executable);
    }

    void* allocate(std::int64_t bytes) override {
        const Context::Scope scope(context_);
        Address address = 0;
        const bool enough = fits(context_.api.allocate(&address, whole_pieces(bytes)), "allocate memory");
        return enough ? reinterpret_cast<void*>(address) : nullptr;
    }

    void release(void* memory, std::int64_t /*bytes*/) noexcept override {
        context_.dispose(&Api::release, address_of({memory}));
    }

    std::int64_t free_bytes() override {
        std::size_t free = 0;
        std::size_t total = 0;
        context_.call("measure its free memory", &Api::memory_state, &free, &total);
        return static_cast<std::int64_t>(free);
    }

    bool is_host_memory() const override { return false; }
    bool has_addresses() const override { return true; }

    void* allocate_pinned(std::int64_t bytes) override {
        const Context::Scope scope(context_);
        void* memory = nullptr;
        const Result result = context_.api.allocate_host(&memory, whole_pieces(bytes), portable_host_memory);
        return fits(result, "allocate pinned memory") ? memory : nullptr;
    }

    void release_pinned(void* memory, std::int64_t /*bytes*/) noexcept override {
        context_.dispose(&Api::release_host, memory);
    }

    std::unique_ptr<Stream> make_stream() override { return std::make_unique<CudaStream>(context_); }

    std::unique_ptr<Replay> capture(const std::function<void(Stream&)>& work) override {
        return CudaStream(context_).capture(work);
    }

    void* native_context() override { return context_.handle(); }
    std::shared_ptr<void> hold_context() override { return std::make_shared<Context::Scope>(context_); }

    std::unique_ptr<Stream> wrap_stream(void* native) override {
        return std::make_unique<CudaStream>(context_, static_cast<StreamHandle>(native));
    }

    std::shared_ptr<void> wrap_memory(void* memory, std::int64_t bytes) override {
        if (bytes == 0) return nullptr;
        for (const std::int64_t offset : {std::int64_t{0}, bytes - 1}) {
            const int owner = owner_of(static_cast<std::byte*>(memory) + offset);
            if (owner == context_.ordinal()) continue;
            throw Error(fmt::format("an array of cuda:{} needs {} bytes of that device's memory, but byte {} is {}",
                                    context_.ordinal(), bytes, offset,
                                    owner < 0 ? "not CUDA memory" : fmt::format("on cuda:{}", owner)));
        }
        return nullptr;
    }

    int owner_of(const void* address) override {
        const Context::Scope scope(context_);
        int owner = -1;
        const Result result = context_.api.pointer_attribute(&owner, PointerAttribute::device_ordinal,
                                                             reinterpret_cast<Address>(address));
        if (result != Result::invalid_value) context_.check(result, "examine a pointer");
        return owner;
    }

    void finish_outside_work() override { context_.call("finish its work", &Api::finish_context); }

private:
    /// Never zero, which the driver refuses, and covering the whole of a wide load of the last element.
    static std::size_t whole_pieces(std::int64_t bytes) {
        return (static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1)) + 15) / 16 * 16;
    }

    bool fits(Result result, std::string_view what) {
        if (result != Result::out_of_memory) context_.check(result, what);
        return result == Result::success;
    }

    int attribute(DeviceAttribute which) {
        int value = 0;
        context_.check(context_.api.device_attribute(&value, which, context_.device()), "describe itself");
        return value;
    }

    Context context_;
    DeviceInfo info_;
    bool runs_kernels_ = false;
    std::int64_t items_to_fill_ = 0;
    int capability_ = 0;
};

} // namespace

Discovery discover() {
    Api api;
    Discovery found{.drivers = {}, .absence = load_api(api)};
    if (!found.absence.empty()) return found;

    int count = 0;
    Result result = api.initialize(0);
    if (result == Result::success) result = api.device_count(&count);
    if (count == 0) {
        found.absence =
            "NVIDIA's driver offers no GPU" + (result == Result::success ? "" : ": " + api.describe(result));
    }
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        found.drivers.push_back(std::make_unique<CudaDriver>(api, ordinal));
    }
    return found;
}

} // namespace lambent::backends::cuda
