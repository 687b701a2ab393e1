#include "backends/src/backend.hpp"

#include "backends/src/check/driver/interpreter.hpp"
#include "backends/src/host/host_driver.hpp"
#include "backends/src/host/host_stream.hpp"
#include "jit/src/text.hpp"

#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace lambent::backends::check {
namespace {

class CheckProgram final : public HostProgram {
public:
    CheckProgram(jit::Kernel kernel, Allocations& allocations)
        : script_(std::move(kernel)), allocations_(&allocations) {}

    void run(const Launch& launch) const override { interpret(script_, launch, *allocations_); }
    bool is_brief(const Launch& /*launch*/) const override { return false; }

private:
    Script script_;
    Allocations* allocations_;
};

/// Zeroes private memory. Whole pages go back to the system, so a huge array costs nothing until it is touched.
void zero_lazily(std::byte* first, std::int64_t bytes) {
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const auto head = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(first) % page);
    const std::int64_t body = (bytes - head) / page * page;
    std::memset(first, 0, head);
    if (madvise(first + head, body, MADV_DONTNEED) != 0) std::memset(first + head, 0, body);
    std::memset(first + head + body, 0, bytes - head - body);
}

/// A host stream that also follows which bytes have been written.
class CheckStream final : public HostStream {
public:
    explicit CheckStream(Allocations& allocations) : allocations_(&allocations) {}

    void zero(Pointer to, std::int64_t bytes) override {
        constexpr std::int64_t huge = std::int64_t{16} << 20;
        if (bytes >= huge && allocations_->find(to.memory) != nullptr) {
            submit(false, [to, bytes] { zero_lazily(address_of(to), bytes); });
        } else {
            HostStream::zero(to, bytes);
        }
        touch(to, bytes);
    }

    void copy(Pointer to, Pointer from, std::int64_t bytes) override {
        HostStream::copy(to, from, bytes);
        submit(false, [allocations = allocations_, to, from, bytes] {
            allocations->copy_marks(address_of(to), address_of(from), bytes);
        });
    }

    void upload(Pointer to, const void* from, std::int64_t bytes) override {
        HostStream::upload(to, from, bytes);
        touch(to, bytes);
    }

    void download(void* to, Pointer from, std::int64_t bytes) override {
        HostStream::download(to, from, bytes);
        touch({to}, bytes);
    }

    void forget(Pointer at, std::int64_t bytes) override { mark(at, bytes, false); }
    void touch(Pointer at, std::int64_t bytes) override { mark(at, bytes, true); }

private:
    void mark(Pointer at, std::int64_t bytes, bool written) {
        if (allocations_->find(at.memory) == nullptr) return;
        submit(true,
               [allocations = allocations_, at, bytes, written] { allocations->mark(address_of(at), bytes, written); });
    }

    Allocations* allocations_;
};

class CheckDriver final : public HostDriver {
public:
    CheckDriver() : info_(host_info()) {
        info_.model = "Checking interpreter";
        info_.driver = "Lambent";
    }

    const DeviceInfo& info() const override { return info_; }
    std::string_view backend() const override { return "check"; }
    std::string target() const override { return "check"; }
    bool is_referee() const override { return true; }

    std::unique_ptr<Program> load(const Executable& executable) override {
        return std::make_unique<CheckProgram>(jit::parse(executable.code), allocations_);
    }

    void* allocate(std::int64_t bytes) override {
        void* memory = HostDriver::allocate(bytes);
        if (memory != nullptr) allocations_.add(memory, bytes);
        return memory;
    }

    void release(void* memory, std::int64_t bytes) noexcept override {
        allocations_.remove(memory);
        HostDriver::release(memory, bytes);
    }

    std::unique_ptr<Stream> make_stream() override { return std::make_unique<CheckStream>(allocations_); }

private:
    DeviceInfo info_;
    Allocations allocations_;
};

} // namespace

Discovery discover() {
    Discovery found;
    found.drivers.push_back(std::make_unique<CheckDriver>());
    return found;
}

} // namespace lambent::backends::check
