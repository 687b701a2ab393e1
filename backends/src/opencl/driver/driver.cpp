#include "backends/src/driver.hpp"
#include "backends/src/gpu/ptx_repairs.hpp"
#include "backends/src/opencl/driver/device.hpp"
#include "backends/src/opencl/driver/program.hpp"
#include "backends/src/opencl/opencl.hpp"
#include "jit/src/evaluate.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <deque>

namespace lambent::backends::opencl {
namespace {

class OpenclDriver final : public Driver {
public:
    /// Without a context, it makes its own when it first needs one.
    explicit OpenclDriver(Properties device, Owned<cl_context> context = nullptr)
        : device_(std::move(device)), context_(std::move(context)) {}

    const DeviceInfo& info() const override { return device_.info; }
    std::int64_t items_to_fill() const override {
        if (device_.target.cpu) return Driver::items_to_fill();
        return std::int64_t{4} * info().compute_units * info().max_block_threads; // twice what most GPUs hold at once
    }
    std::string_view backend() const override { return "opencl"; }
    std::string target() const override { return print(device_.target); }
    bool runs_kernels() const override { return !device_.target.spirv || device_.takes_spirv; }
    bool fuses_floats() const override { return device_.has_fast_fma; }

    Executable assemble(Executable executable) override {
        // A binary would then be a second compile.
        if (has(device_.target, Quirk::compiles_at_launch)) return executable;
        Owned<cl_program> program = build(context(), device_, executable);
        executable = device_binary(program.get(), device_, std::move(executable));
        std::string built = executable.code;
        // If this changes it, `load` builds that and not the program at hand.
        if (has(device_.target, Quirk::needs_ptx_repairs)) executable.code = ptx::repair(built);
        if (executable.code != built) return executable;
        const std::scoped_lock lock(mutex_);
        if (assembled_.size() == most_assembled) assembled_.pop_front();
        assembled_.push_back({std::move(built), std::move(program)});
        return executable;
    }

    std::unique_ptr<Program> load(const Executable& given) override {
        // Code that no cache keeps has not been assembled, but needs any repairs all the same.
        const Executable executable =
            has(device_.target, Quirk::needs_ptx_repairs) && !is_device_binary(given) ? assemble(given) : given;
        Owned<cl_program> program = take_assembled(executable);
        if (!program) program = build(context(), device_, executable);
        return std::make_unique<OpenclProgram>(context(), device_, executable, std::move(program));
    }

    void* allocate(std::int64_t bytes) override {
        // Drivers commit memory only when it is first used, so they would not refuse it here.
        if (bytes > free_bytes()) return nullptr;
        // With this flag, a driver for CPUs takes the same memory at once.
        const cl_mem_flags at_once = has(device_.target, Quirk::aborts_without_memory) ? CL_MEM_ALLOC_HOST_PTR : 0;
        Owned<cl_mem> memory = create_buffer(CL_MEM_READ_WRITE | at_once, bytes);
        if (memory) allocated_bytes_ += bytes;
        return memory.release();
    }

    void release(void* memory, std::int64_t bytes) noexcept override {
        Release{}(static_cast<cl_mem>(memory));
        allocated_bytes_ -= bytes;
    }

    /// At most: OpenCL cannot say what other programs use.
    std::int64_t free_bytes() override { return device_.info.memory_bytes - allocated_bytes_; }

    std::string limit_met(std::int64_t bytes, bool is_pinned) override {
        if (bytes <= device_.largest_allocation) {
            if (std::string limit = process_limit_met(bytes); !limit.empty()) return limit;
        }
        if (may_exceed(bytes, device_.largest_allocation)) {
            return fmt::format(
                "its driver allows at most {} in one piece (CL_DEVICE_MAX_MEM_ALLOC_SIZE); split the array",
                support::describe_size(device_.largest_allocation));
        }
        if (is_pinned) return "the host could not pin that much";
        const std::string held =
            fmt::format("this program's arrays hold {} of its {}", support::describe_size(allocated_bytes_),
                        support::describe_size(device_.info.memory_bytes));
        return may_exceed(bytes, free_bytes()) ? held : held + ", and its driver would give no more";
    }

    bool is_host_memory() const override { return false; }

    void* allocate_pinned(std::int64_t bytes) override {
        Owned<cl_mem> memory = create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
        if (!memory) return nullptr;
        const std::scoped_lock lock(mutex_);
        if (!mapping_queue_) mapping_queue_ = create_queue();
        cl_int status = CL_SUCCESS;
        void* address =
            api().clEnqueueMapBuffer(mapping_queue_.get(), memory.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                     std::max<std::int64_t>(bytes, 1), 0, nullptr, nullptr, &status);
        if (is_shortage(status)) return nullptr;
        check(status, "map pinned memory");
        pinned_[address] = std::move(memory);
        return address;
    }

    void release_pinned(void* memory, std::int64_t /*bytes*/) noexcept override {
        if (is_forked_child()) return;
        const std::scoped_lock lock(mutex_);
        const auto entry = pinned_.extract(memory);
        api().clEnqueueUnmapMemObject(mapping_queue_.get(), entry.mapped().get(), memory, 0, nullptr, nullptr);
        api().clFinish(mapping_queue_.get());
    }

    std::unique_ptr<Stream> make_stream() override { return opencl::make_stream(create_queue(), device_); }

    void* native_context() override { return context(); }
    void* native_device() override { return device_.id; }

    std::unique_ptr<Stream> wrap_stream(void* native) override {
        auto* const queue = static_cast<cl_command_queue>(native);
        const auto ask = api().clGetCommandQueueInfo;
        require(queue != nullptr, "queue", "it is null");
        require(query<cl_context>(ask, queue, CL_QUEUE_CONTEXT) == context(), "queue", foreign);
        require(query<cl_device_id>(ask, queue, CL_QUEUE_DEVICE) == device_.id, "queue",
                "it belongs to another device");
        require((query<cl_bitfield>(ask, queue, CL_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                "queue", "it runs its commands out of order");
        check(api().clRetainCommandQueue(queue), "keep a queue");
        note_shared_queue();
        return opencl::make_stream(Owned<cl_command_queue>(queue), device_);
    }

    std::shared_ptr<void> wrap_memory(void* native, std::int64_t bytes) override {
        auto* const memory = static_cast<cl_mem>(native);
        const auto ask = api().clGetMemObjectInfo;
        require(query<cl_mem_object_type>(ask, memory, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER, "buffer",
                "it is an image or a pipe");
        require(query<cl_context>(ask, memory, CL_MEM_CONTEXT) == context(), "buffer", foreign);
        const auto size = static_cast<std::int64_t>(query<std::size_t>(ask, memory, CL_MEM_SIZE));
        require(bytes <= size, "buffer", fmt::format("the array needs {} bytes, and it has {}", bytes, size));
        // Kernels count on this alignment, and a driver for CPUs works in the host's memory itself.
        require(reinterpret_cast<std::uintptr_t>(query<void*>(ask, memory, CL_MEM_HOST_PTR)) % 16 == 0, "buffer",
                "its host memory is not aligned to 16 bytes");
        check(api().clRetainMemObject(memory), "keep a buffer");
        return Owned<cl_mem>(memory);
    }

    Pointer within_whole(void* native) override {
        auto* const memory = static_cast<cl_mem>(native);
        auto* const whole = query<cl_mem>(api().clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
        if (whole == nullptr) return {memory};
        return {whole, static_cast<std::int64_t>(query<std::size_t>(api().clGetMemObjectInfo, memory, CL_MEM_OFFSET))};
    }

private:
    /// A program that `assemble` has built, kept so that the `load` that follows need not build it again.
    struct Assembled {
        std::string code;
        Owned<cl_program> program;
    };
    static constexpr std::size_t most_assembled = 16;
    static constexpr std::string_view foreign = "it belongs to another context";

    void require(bool holds, std::string_view thing, std::string_view otherwise) const {
        if (!holds) throw Error(fmt::format("cannot wrap a {} for {}: {}", thing, describe(device_.target), otherwise));
    }

    static bool is_shortage(cl_int status) {
        return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
               status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE || status == CL_MAP_FAILURE;
    }

    cl_context context() {
        const Api& functions = api();
        std::call_once(opened_, [&] {
            if (context_) return;
            const jit::StandardFloatMode mode; // for the threads that the driver starts
            const std::array<cl_context_properties, 3> properties{
                CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platform), 0};
            context_ = create("open " + describe(device_.target), functions.clCreateContext, properties.data(), 1,
                              &device_.id, nullptr, nullptr);
        });
        return context_.get();
    }

    Owned<cl_command_queue> create_queue() {
        return create("make a queue", api().clCreateCommandQueue, context(), device_.id, CL_QUEUE_PROFILING_ENABLE);
    }

    /// Null if there is too little memory.
    Owned<cl_mem> create_buffer(cl_mem_flags flags, std::int64_t bytes) {
        if (bytes > device_.largest_allocation) return nullptr;
        cl_int status = CL_SUCCESS;
        Owned<cl_mem> memory(
            api().clCreateBuffer(context(), flags, std::max<std::int64_t>(bytes, 1), nullptr, &status));
        if (!is_shortage(status)) check(status, "allocate memory");
        return memory;
    }

    Owned<cl_program> take_assembled(const Executable& executable) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find(assembled_, executable.code, &Assembled::code);
        if (found == assembled_.end()) return nullptr;
        Owned<cl_program> program = std::move(found->program);
        assembled_.erase(found);
        return program;
    }

    Properties device_;
    std::once_flag opened_;
    Owned<cl_context> context_;
    std::atomic<std::int64_t> allocated_bytes_ = 0;

    std::mutex mutex_; ///< For the members below.
    std::deque<Assembled> assembled_;
    Owned<cl_command_queue> mapping_queue_;
    std::map<void*, Owned<cl_mem>> pinned_;
};

/// Calls clGetPlatformIDs or clGetDeviceIDs. `none` is the error by which it says that there are none.
template <class Id, class Function, class... Arguments>
std::vector<Id> list(cl_int none, Function function, Arguments... arguments) {
    cl_uint count = 0;
    const cl_int status = function(arguments..., 0, nullptr, &count);
    if (status == none) return {};
    check(status, "list its devices");
    std::vector<Id> ids(count);
    if (count != 0) check(function(arguments..., count, ids.data(), nullptr), "list its devices");
    return ids;
}

} // namespace

Discovery discover() {
    constexpr cl_int no_platform = -1001; // CL_PLATFORM_NOT_FOUND_KHR
    const Format format = format_setting();
    const jit::StandardFloatMode mode; // drivers start their threads here, and some change the mode as they load
    Discovery found{.drivers = {}, .absence = api().absence};
    if (!found.absence.empty()) return found;

    std::string reason = "no OpenCL driver is installed";
    std::ptrdiff_t gpus = 0;
    const auto search = [&](cl_platform_id platform) {
        reason = "the OpenCL drivers have no device that can compile OpenCL C 1.2";
        for (cl_device_id id :
             list<cl_device_id>(CL_DEVICE_NOT_FOUND, api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
            if (!is_usable(id)) continue;
            auto driver = std::make_unique<OpenclDriver>(query_properties(id, format));
            const auto place = driver->info().is_gpu ? found.drivers.begin() + gpus++ : found.drivers.end();
            found.drivers.insert(place, std::move(driver));
        }
    };
    for (cl_platform_id platform : list<cl_platform_id>(no_platform, api().clGetPlatformIDs)) {
        try {
            search(platform);
        } catch (const Error& error) { // one broken driver must not hide the others
            reason = std::string_view(error.what()).substr(std::string_view("lambent: ").size());
        }
    }
    if (found.drivers.empty()) {
        found.absence = reason + ". Install your GPU's driver, or one for the CPU (on Debian or Ubuntu: apt install "
                                 "pocl-opencl-icd)";
    }
    return found;
}

std::unique_ptr<Driver> adopt(void* native_context, void* native_device) {
    auto* const context = static_cast<cl_context>(native_context);
    auto* const device = static_cast<cl_device_id>(native_device);
    if (!api().absence.empty()) throw DeviceError(api().absence);
    if (context == nullptr || device == nullptr) throw Error("cannot use an OpenCL context or device that is null");
    if (std::ranges::count(query_list<cl_device_id>(api().clGetContextInfo, context, CL_CONTEXT_DEVICES), device) ==
        0) {
        throw Error("cannot use an OpenCL context with a device that is not one of its own");
    }
    if (!is_usable(device)) throw DeviceError("cannot use an OpenCL device that does not compile OpenCL C 1.2");
    Properties properties = query_properties(device, format_setting());
    check(api().clRetainContext(context), "keep a context");
    return std::make_unique<OpenclDriver>(std::move(properties), Owned<cl_context>(context));
}

} // namespace lambent::backends::opencl
