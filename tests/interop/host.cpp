// Host memory and DLPack, on the preferred device.

#include "runtime/src/interop/dlpack_types.hpp"
#include "tests/support/support.hpp"

#include <lambent/dlpack.hpp>
#include <lambent/interop.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

/// Another library's tensor of floats, which counts the calls of its deleter.
template <class Tensor = DLManagedTensor>
struct Foreign {
    Foreign(std::vector<std::int64_t> extents, std::vector<std::int64_t> steps, std::uint64_t first = 0)
        : shape(std::move(extents)), strides(std::move(steps)) {
        managed.dl_tensor = {memory.data(),        {kDLCPU, 0},  static_cast<int>(shape.size()),
                             {kDLFloat, 32, 1},    shape.data(), strides.empty() ? nullptr : strides.data(),
                             first * sizeof(float)};
        managed.manager_ctx = this;
        managed.deleter = [](Tensor* self) {
            auto& foreign = *static_cast<Foreign*>(self->manager_ctx);
            foreign.at_deletion.push_back(foreign.memory);
        };
    }

    std::vector<float> memory = ramp<float>(12);
    std::vector<std::int64_t> shape, strides;
    Tensor managed{}; // NOLINT(bugprone-invalid-enum-default-initialization): the constructor sets the device
    std::vector<std::vector<float>> at_deletion;
};

void negate(const Array<float, 2>& values) {
    launch(values.shape(), [&](Index y, Index x) { values(y, x) = -values(y, x); });
}

template <class T>
std::array<int, 2> exported_type() {
    DLManagedTensor* tensor = to_dlpack(Array<T>(1));
    const DLDataType type = tensor->dl_tensor.dtype;
    CHECK(from_dlpack<T>(tensor).size() == 1);
    return {type.code, type.bits};
}

template <class Range>
concept Wrappable = requires(Range&& range) { wrap(std::forward<Range>(range)); };

} // namespace

static_assert(Wrappable<std::vector<int>&> && Wrappable<std::span<int>> && !Wrappable<std::vector<int>>);

TEST_CASE("a kernel works in the caller's host memory, which is up to date once the array is gone") {
    std::vector<int> values = ramp<int>(100000);
    {
        // Four bytes in, so that no wide access is aligned.
        const Array<int> tail = wrap(std::span(values).subspan(1));
        launch(tail.size(), [&](Index i) { tail[i] *= 2; });
    }
    CHECK(values[1] == 2);
    CHECK(values.back() == 199998);

    const Array<const int> read_only = wrap(std::as_const(values));
    CHECK(host_span(read_only.slice({5, 9})).data() == &values[5]);
    CHECK(wrap(std::span<int>()).to_vector().empty());
}

TEST_CASE("two wrappers of the same memory are seen to overlap") {
    std::vector<int> values = ramp<int>(6);
    wrap(std::span(values).subspan(1)).assign(wrap(std::span(values).first(5)));
    CHECK(values == std::vector{0, 0, 1, 2, 3, 4});
}

TEST_CASE("a span of an array waits for its work on any queue, and what the host writes counts as written") {
    const Array<int> numbers(uninitialized, 3, detail::host_device());
    std::ranges::fill(host_span(numbers), 7);
    const Queue other(numbers.device());
    other.launch(3, [&](Index i) { numbers[i] += cast<int>(i); });
    CHECK(host_span(numbers)[2] == 9);
}

TEST_CASE("memory that cannot be wrapped or exposed is an error that says why") {
    alignas(8) std::array<char, 16> bytes{};
    const auto wrap_at = [](void* first) { return [first] { wrap(std::span(static_cast<double*>(first), 1)); }; };
    CHECK_HAS(message_of<Error>(wrap_at(&bytes[4])), "aligned to 8 bytes, but the first element is off by 4");
    CHECK_HAS(message_of<Error>(wrap_at(nullptr)), "needs memory for 1 elements, but got null");

    const Array<int, 2> matrix({2, 3}, Device("cpu"));
    const std::string place = line(1);
    const std::string message = message_of<Error>([&] { host_span(matrix.transposed()); });
    CHECK(message ==
          "lambent: host_span() at " + place +
              " needs contiguous elements, but got the shape (3, 2) with the strides (1, 3); clone() it, or use "
              "to_dlpack(), which keeps strides");
    CHECK_HAS(message_of<Error>([&] { cuda_pointer(matrix); }), "works only on a CUDA device, not on cpu");
    CHECK_HAS(message_of<Error>([&] { opencl_queue(Device("cpu").queue()); }), "only on an OpenCL device, not on cpu");
    CHECK_HAS(message_of<Error>([&] { std::ignore = to_dlpack(matrix, Device("check").queue()); }),
              "needs a queue of the array's device, cpu, but got one of check");
}

TEST_CASE("an imported tensor keeps its strides, and is deleted once, after its last view and its work") {
    Foreign foreign({2, 3}, {-1, 4}, 2);
    Array<float, 2> view;
    {
        const auto array = from_dlpack<float, 2>(&foreign.managed);
        CHECK(array.to_vector() == std::vector<float>{2, 6, 10, 1, 5, 9});
        view = array.slice({}, {1, 3});
    }
    negate(view);
    CHECK(foreign.at_deletion.empty());
    view = {};
    REQUIRE(foreign.at_deletion.size() == 1);
    CHECK(foreign.at_deletion[0] == std::vector<float>{0, 1, 2, 3, 4, -5, -6, 7, 8, -9, -10, 11});
}

TEST_CASE("tensors without strides, axes, elements or a deleter are imported") {
    Foreign compact({3, 4}, {});
    compact.managed.deleter = nullptr;
    CHECK(from_dlpack<float, 2>(&compact.managed).read(2, 1) == 9);
    Foreign scalar({}, {}, 5);
    CHECK(from_dlpack<float>(&scalar.managed).to_vector() == std::vector<float>{5});
    Foreign repeated({3, 1}, {0, std::int64_t{1} << 62}, 4);
    CHECK(from_dlpack<const float, 2>(&repeated.managed).to_vector() == std::vector<float>{4, 4, 4});
    Foreign empty({0, 4}, {4, 1});
    empty.managed.dl_tensor.data = nullptr;
    CHECK(from_dlpack<float, 2>(&empty.managed).shape(1) == 4);
    CHECK(empty.at_deletion.size() == 1);
}

TEST_CASE("a tensor that is refused stays the caller's") {
    Foreign<DLManagedTensorVersioned> foreign({3, 4}, {4, 1});
    foreign.managed.version = {1, 2};
    const auto refusal = [&](const auto& change) {
        const auto kept = std::tuple(foreign.managed, foreign.shape, foreign.strides);
        change(foreign.managed, foreign.managed.dl_tensor);
        std::string message = message_of<Error>([&] { from_dlpack<float, 2>(&foreign.managed); });
        std::tie(foreign.managed, foreign.shape, foreign.strides) = kept;
        return message;
    };
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.dtype.bits = 64; }), "of float32, but got float64");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.dtype.lanes = 4; }), "but got float32x4");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.ndim = 1; }), "of rank 2, but got one of rank 1");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.shape[0] = -3; }), "extents of 0 or more");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.strides[0] = 0; }), "a stride of 0 along axis 0");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.strides[0] <<= 60; }), "within 2^62 bytes");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.byte_offset = 2; }), "aligned to 4 bytes");
    CHECK_HAS(refusal([](auto&, DLTensor& tensor) { tensor.device.device_type = kDLROCM; }), "the device type 10");
    CHECK_HAS(refusal([](auto& managed, DLTensor&) { managed.version.major = 2; }), "DLPack 1, but got one of 2.2");
    CHECK_HAS(refusal([](auto& managed, DLTensor&) { managed.flags = 1; }), "for a read-only tensor");
    CHECK_HAS(message_of<Error>([] { from_dlpack<float>(static_cast<DLManagedTensor*>(nullptr)); }), "but got null");
    CHECK(foreign.at_deletion.empty());
}

TEST_CASE("an exported tensor describes a view, and keeps its memory alive") {
    const Queue queue;
    for (const bool queued : {false, true}) {
        DLManagedTensor* tensor = nullptr;
        {
            const Array<float, 2> view =
                Array<float, 2>({3, 4}, ramp<float>(12)).slice({{}, {}, -2}, {1, 4}).transposed();
            negate(view);
            tensor = queued ? to_dlpack(view, queue) : to_dlpack(view);
        }
        const Array<float> next(12); // It would get the same memory, if that had been given back.
        const DLTensor& seen = tensor->dl_tensor;
        CHECK(seen.device.device_type == (runs_on("cuda") ? kDLCUDA : runs_on("opencl") ? kDLOpenCL : kDLCPU));
        CHECK(std::vector(seen.shape, seen.shape + seen.ndim) == std::vector<std::int64_t>{3, 2});
        CHECK(std::vector(seen.strides, seen.strides + seen.ndim) == std::vector<std::int64_t>{1, -8});

        const auto back = from_dlpack<float, 2>(tensor);
        CHECK(back.device() == Device::preferred());
        std::vector<float> values(6);
        queue.copy(values, back);
        CHECK(values == std::vector<float>{-9, -1, -10, -2, -11, -3});
    }
}

TEST_CASE("an exported tensor has DLPack's code for its type, and says if it is read-only") {
    CHECK(exported_type<std::int8_t>() == std::array<int, 2>{kDLInt, 8});
    CHECK(exported_type<std::uint64_t>() == std::array<int, 2>{kDLUInt, 64});
    CHECK(exported_type<Half>() == std::array<int, 2>{kDLFloat, 16});
    CHECK(exported_type<BFloat16>() == std::array<int, 2>{kDLBfloat, 16});
    CHECK(exported_type<bool>() == std::array<int, 2>{6, 8});

    auto* tensor = to_dlpack<DLManagedTensorVersioned>(Array<const float>(Array<float>(2)));
    CHECK(tensor->version.major == 1);
    CHECK(tensor->flags == 1);
    CHECK(from_dlpack<const float>(tensor).to_vector() == std::vector<float>{0, 0});
}
