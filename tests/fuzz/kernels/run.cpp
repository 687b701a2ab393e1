// The ways to get a program onto a device: `launch` or a Kernel, each directly or in a Graph.

#include "runtime/src/launch/derivation.hpp"
#include "runtime/src/launch/programs.hpp"
#include "tape.hpp"
#include "trace.hpp"

namespace fuzz {
namespace {

using namespace lambent;

/// From a known line, so many kernels would draw a warning.
constexpr detail::Location nowhere = detail::here(__FILE__, 0);

using Whole = Array<std::uint8_t>;

/// More than the generator makes.
constexpr std::size_t most_arrays = 48;

struct Wholes {
    std::array<Whole, most_arrays> arrays;
};
LAMBENT_STRUCT(Wholes, arrays);

class Runner {
public:
    Runner(const std::string& device, const Program& program)
        : program_(program), device_(device), spare_(4, device_), arrays_(program.storages.size()),
          passed_(passed_arrays(program)),
          options_{.name = program.name, .math = program.math, .bounds_check = program.bounds_check} {
        const std::vector<bool> used = used_arrays(program);
        for (std::size_t storage = 0; storage < used.size(); ++storage) {
            if (used[storage]) arrays_[storage].emplace(program.storages[storage].bytes, device_);
        }
    }

    Outcome run() {
        std::vector<std::vector<double>> gradients;
        if (program_.derivative == Derivative::tape) {
            gradients = run_on_tape(program_, arrays_, device_, [this] { enqueue_program(); });
        } else {
            enqueue_program();
        }
        wait();
        return {contents_of(arrays_), reports_, std::move(gradients)};
    }

private:
    void enqueue_program() {
        const auto [a, b, c] = program_.size;
        const auto [x, y, z] = program_.threads;
        switch (program_.rank) {
        case 0: run_over<>(Grid{.blocks = {a, b, c}, .threads = {x, y, z}}); break;
        case 1: run_over<Index>(a); break;
        case 2: run_over<Index, Index>(std::array{a, b}); break;
        default: run_over<Index, Index, Index>(std::array{a, b, c}); break;
        }
    }

    void wait() {
        try {
            device_.wait();
        } catch (const KernelError& error) {
            if (!program_.strays) throw;
            reports_ += std::string(error.what()) + '\n';
        }
    }

    template <class... Indices>
    void run_over(const auto& domain) {
        if (!program_.is_kernel) {
            const auto body = [&](Indices... item) { trace(program_, arrays_, {.items = {hold(item)...}}); };
            return repeat([&](int) { device_.queue().launch(domain, body, options_, nowhere); });
        }
#define FUZZ_PARAMETER(name, T) const Var<T>&name,
#define FUZZ_HOLD(name, T) hold(name),
#define FUZZ_ARGUMENT(name, T) argument<T>(call),
        const auto body = [this](Indices... item, FUZZ_TYPES(FUZZ_PARAMETER) const Var<Record>& record,
                                 View<int32_t> ints, View<float> floats, View<int32_t, 2> int_matrix,
                                 View<float, 2> float_matrix, const Var<Wholes>& wholes) {
            Parameters parameters{{hold(item)...}, {FUZZ_TYPES(FUZZ_HOLD) hold(record)}};
            const std::array typed{erase(ints), erase(floats), erase(int_matrix), erase(float_matrix)};
            parameters.views.resize(program_.windows.size());
            parameters.bytes.resize(program_.storages.size());
            for (std::size_t slot = 0; slot < typed.size(); ++slot) {
                if (passed_.windows[slot] >= 0) parameters.views[passed_.windows[slot]] = typed[slot];
            }
            auto storage = passed_.storages.begin();
            const auto take = [&](std::size_t, const View<std::uint8_t>& bytes) {
                if (storage != passed_.storages.end()) parameters.bytes[*storage++] = erase(bytes);
            };
            detail::each_leaf(take, 0, wholes);
            trace(program_, arrays_, std::move(parameters));
        };
        const Kernel kernel(frozen, body, options_, nowhere);
        repeat([&](int call) {
            if (call > 0 && program_.replays == 0 && program_.derivative != Derivative::tape) move_arrays();
            Wholes wholes;
            wholes.arrays.fill(spare_);
            for (std::size_t slot = 0; slot < passed_.storages.size(); ++slot) {
                wholes.arrays.at(slot) = *arrays_[passed_.storages[slot]];
            }
            kernel(domain, FUZZ_TYPES(FUZZ_ARGUMENT) argument<Record>(call), typed<int32_t, 1>(0), typed<float, 1>(1),
                   typed<int32_t, 2>(2), typed<float, 2>(3), wholes);
        });
#undef FUZZ_ARGUMENT
#undef FUZZ_HOLD
#undef FUZZ_PARAMETER
    }

    void repeat(const std::function<void(int)>& enqueue) {
        const auto enqueue_all = [&] {
            for (int call = 0; call < program_.calls; ++call) enqueue(call);
        };
        if (program_.replays == 0) return enqueue_all();
        const Graph graph(enqueue_all);
        for (int replay = 0; replay < program_.replays; ++replay) {
            graph.replay();
            if (program_.strays) wait();
        }
    }

    template <class T>
    T argument(int call) const {
        T value;
        std::memcpy(static_cast<void*>(&value), program_.argument(call, type_of<T>).data(), sizeof(T));
        return value;
    }

    template <class T, int Rank>
    Array<T, Rank> typed(int slot) const {
        const int number = passed_.windows[slot];
        const Window window = number < 0 ? Window{.cuts = {{}, {}}} : program_.windows[number];
        const Array<T> all = (number < 0 ? spare_ : *arrays_[window.storage]).as<T>();
        if constexpr (Rank == 1) {
            return cut_line(all, window.cuts[0]);
        } else {
            return cut_matrix(all, window);
        }
    }

    /// A Kernel must not hold on to the arrays of an earlier call.
    void move_arrays() {
        wait();
        for (std::optional<Whole>& array : arrays_) {
            if (array) array = Whole(array->to_vector(), device_);
        }
    }

    const Program& program_;
    Device device_;
    Whole spare_; ///< For the arguments that the program has no use for.
    Arrays arrays_;
    Passed passed_;
    LaunchOptions options_;
    std::string reports_;
};

} // namespace

Outcome run_on(const std::string& device, const Program& program) {
    detail::schedule_number = program.schedule;
    detail::forced_crowd.reset();
    if (program.is_crowded()) detail::forced_crowd = {3, program.has_warps(), 4, 1 << 20, true, true};
    return Runner(device, program).run();
}

} // namespace fuzz
