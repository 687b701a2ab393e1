#include "backends/src/check/driver/interpreter.hpp"

#include "backends/src/check/driver/memory.hpp"

#include <algorithm>
#include <atomic>

namespace lambent::backends::check {
namespace {

using jit::Op;
using jit::warp_size;
using Kind = Step::Kind;

/// What a shuffle gives from a dead lane: something that no test will take for a right answer.
constexpr std::uint64_t undefined_bits = 0xdead'beef'dead'beef;

/// How many loop iterations a held finding waits for a better one. A wrong value could keep a loop going for ever.
constexpr std::int64_t patience = std::int64_t{1} << 22;

/// How often a loop is examined, to see whether one more iteration changes anything.
constexpr std::uint64_t watch_period = 4096;

std::atomic<std::int64_t> all_operations = 0;

template <class T>
bool overflows(Op op, T a, T b) {
    if (op == Op::add) return __builtin_add_overflow(a, b, &a);
    if (op == Op::subtract) return __builtin_sub_overflow(a, b, &a);
    return __builtin_mul_overflow(a, b, &a);
}

/// Steps an index whose first axis is fastest, and says whether it is still inside the shape.
template <class Index, class Shape>
bool advance(Index index, Index end, Shape shape) {
    for (; index != end; ++index, ++shape) {
        if (++*index < *shape) return true;
        *index = 0;
    }
    return false;
}

class Interpreter {
public:
    Interpreter(const Script& script, const Launch& launch, Allocations& allocations)
        : script_(script), kernel_(script.kernel), launch_(launch), findings_(kernel_, launch),
          threads_(kernel_.is_grid() ? kernel_.block_threads() : 1), frames_(script.threads_meet ? thread_count() : 1),
          ordering_(thread_count(), jit::uses(kernel_, Op::fence)),
          memory_(script, launch, allocations, ordering_, frames_),
          registers_(std::size_t{script.registers.count} * frames_) {
        for (int frame = 0; frame < frames_; ++frame) {
            for (const jit::Value value : script.registers.fixed) {
                const jit::Instruction& instruction = kernel_[value];
                const bool constant = instruction.op == Op::constant;
                registers(frame)[script.registers.of[value]] = jit::truncate(
                    instruction.type, constant ? instruction.immediate : launch.parameters[instruction.immediate]);
            }
        }
    }

    void run() {
        if (kernel_.is_grid()) {
            run_grid();
        } else {
            run_extent();
        }
        all_operations.fetch_add(operations_, std::memory_order_relaxed);
        memory_.throw_held_finding();
    }

private:
    struct Thread {
        const Step* at = nullptr; ///< Where it will start, or where it has stopped.
        std::array<std::int64_t, 3> index{};

        bool waits() const { return at->kind == Kind::meet; }
    };

    /// How things will stand after the next iteration of a loop, if it changes nothing.
    struct Watch {
        const Step* repeat = nullptr;
        std::uint64_t changes = 0;
        std::vector<std::uint64_t> registers;
    };

    int thread_count() const { return static_cast<int>(threads_.size()); }
    int frame_of(int thread) const { return script_.threads_meet ? thread : 0; }
    std::uint64_t* registers(int thread) {
        return registers_.data() + (std::size_t{script_.registers.count} * frame_of(thread));
    }
    const jit::Instruction& instruction_of(int thread) const { return kernel_[threads_[thread].at->instruction]; }

    void run_extent() {
        const auto index = std::make_reverse_iterator(coordinates_.begin() + kernel_.rank);
        const auto extent = std::make_reverse_iterator(launch_.size.begin() + kernel_.rank);
        std::int64_t item = 0;
        do {
            ordering_.begin_block(item++);
            execute(script_.steps.data(), registers_.data());
        } while (advance(index, coordinates_.rend(), extent));
    }

    void run_grid() {
        std::array<std::int64_t, 3> index{};
        for (Thread& thread : threads_) {
            thread.index = index;
            advance(index.begin(), index.end(), kernel_.block.begin());
        }
        std::copy_n(launch_.size.begin(), 3, coordinates_.begin() + grid_size);
        std::int64_t block = 0;
        do {
            ordering_.begin_block(block++);
            memory_.begin_block();
            run_block();
        } while (advance(coordinates_.begin() + block_index, coordinates_.begin() + grid_size, launch_.size.begin()));
    }

    void run_block() {
        for (bool starting = true;; starting = false) {
            for (int first = 0; first < thread_count(); first += warp_size) run_warp(first, starting);
            if (meeting(0, thread_count()) < 0) return;
            memory_.throw_held_finding();
            ordering_.barrier();
        }
    }

    /// Runs a warp until all of its live lanes are at a barrier of the block.
    void run_warp(int first, bool starting) {
        const int end = std::min(first + warp_size, thread_count());
        for (;; starting = false) {
            for (int thread = first; thread < end; ++thread) {
                if (starting || threads_[thread].waits()) resume(thread, starting);
            }
            const int leader = meeting(first, end);
            if (leader < 0 || instruction_of(leader).op == Op::barrier) return;
            exchange(instruction_of(leader).op, *threads_[leader].at, first, end);
        }
    }

    void resume(int number, bool starting) {
        Thread& thread = threads_[number];
        ordering_.switch_to(number);
        memory_.switch_to(frame_of(number));
        std::ranges::copy(thread.index, coordinates_.begin() + item_or_thread);
        thread.at = execute(starting ? script_.steps.data() : thread.at + 1, registers(number));
    }

    /// The first of these threads that waits, or -1. Throws unless every live one waits with it.
    int meeting(int first, int end) {
        int leader = first;
        while (leader < end && !threads_[leader].waits()) ++leader;
        if (leader == end) return -1;

        const Step* place = threads_[leader].at;
        for (int thread = first; thread < end; ++thread) {
            const Step* at = threads_[thread].at;
            if (at->kind == Kind::exit) continue;
            if (at->kind == Kind::finish) diverge(leader, thread, Findings::Absence::finished);
            if (at != place) diverge(leader, thread, Findings::Absence::elsewhere);
            for (auto loop = script_.outer_loop[place->instruction]; loop != jit::no_value;
                 loop = script_.outer_loop[loop]) {
                const Register turns = script_.registers.of[loop];
                if (registers(thread)[turns] != registers(leader)[turns]) {
                    diverge(leader, thread, Findings::Absence::other_iteration);
                }
            }
        }
        return leader;
    }

    [[noreturn]] void diverge(int waiting, int absent, Findings::Absence absence) {
        memory_.throw_held_finding();
        const auto stamp = [this](int thread) {
            ordering_.switch_to(thread);
            return ordering_.now(instruction_of(thread).site);
        };
        throw findings_.divergence(instruction_of(waiting).op, stamp(waiting), stamp(absent), absence);
    }

    /// Does the warp operation at which the live lanes wait.
    void exchange(Op op, const Step& step, int first, int end) {
        if (op == Op::warp_barrier) return ordering_.warp_barrier(first / warp_size);

        std::array<std::uint64_t, warp_size> offered{};
        std::uint64_t votes = 0;
        for (int lane = 0; lane < warp_size; ++lane) {
            const bool live = first + lane < end && threads_[first + lane].waits();
            offered[lane] = live ? registers(first + lane)[step.operands[0]]
                                 : jit::truncate(kernel_[step.instruction].type, undefined_bits);
            if (live && offered[lane] != 0) votes |= std::uint64_t{1} << lane;
        }
        for (int lane = 0; first + lane < end; ++lane) {
            std::uint64_t* mine = registers(first + lane);
            const auto operand = static_cast<std::int64_t>(mine[step.operands[1]]);
            std::int64_t source = operand;
            if (op == Op::shuffle_xor) source = lane ^ operand;
            if (op == Op::shuffle_up) source = lane - operand;
            if (op == Op::shuffle_down) source = lane + operand;
            mine[step.result] = op == Op::ballot ? votes : offered[source >= 0 && source < warp_size ? source : lane];
        }
    }

    void check_overflow(const jit::Instruction& instruction, std::uint64_t a, std::uint64_t b) const {
        if (instruction.type == jit::Type::i32
                ? overflows(instruction.op, static_cast<std::int32_t>(a), static_cast<std::int32_t>(b))
                : overflows(instruction.op, static_cast<std::int64_t>(a), static_cast<std::int64_t>(b))) {
            memory_.throw_held_finding();
            throw findings_.overflow(instruction, a, b, ordering_.now(instruction.site));
        }
    }

    /// Nothing else runs meanwhile, so an iteration that leaves registers and memory as they were repeats for ever.
    void watch_loop(const Step& repeat, const std::uint64_t* values) {
        const std::span now(values, script_.registers.count);
        if (values[repeat.result] % watch_period == 0) {
            watch_ = {&repeat, memory_.changes(), {now.begin(), now.end()}};
            ++watch_.registers[repeat.result];
        } else if (watch_.repeat == &repeat && watch_.changes == memory_.changes() &&
                   std::ranges::equal(now, watch_.registers)) {
            memory_.throw_held_finding();
            throw findings_.endless_loop(ordering_.now(kernel_[repeat.instruction].site));
        }
    }

    /// Runs one thread, and returns the step at which it ends or waits.
    const Step* execute(const Step* next, std::uint64_t* values) {
        const Step* const steps = script_.steps.data();
        watch_.repeat = nullptr;
        for (std::int64_t done = 1;; ++done) {
            const Step& step = *next++;
            const auto [a, b, c] = step.operands;
            switch (step.kind) {
            case Kind::compute_index: check_overflow(kernel_[step.instruction], values[a], values[b]); [[fallthrough]];
            case Kind::compute: values[step.result] = step.evaluate(values[a], values[b], values[c]); break;
            case Kind::move: values[step.result] = values[a]; break;
            case Kind::coordinate: values[step.result] = coordinates_[step.target]; break;
            case Kind::access: memory_.access(step, values); break;
            case Kind::forget: memory_.forget(kernel_[step.instruction].access.buffer); break;
            case Kind::fence: ordering_.fence(); break;
            case Kind::jump: next = steps + step.target; break;
            case Kind::jump_unless:
                if (values[a] == 0) next = steps + step.target;
                break;
            case Kind::begin_loop: values[step.result] = 0; break;
            case Kind::repeat:
                if (memory_.has_held_finding() && ++waited_ > patience) memory_.throw_held_finding();
                ++values[step.result];
                if (values[step.result] >= watch_period && values[step.result] % watch_period < 2) {
                    watch_loop(step, values);
                }
                next = steps + step.target;
                break;
            case Kind::meet:
            case Kind::exit:
            case Kind::finish: operations_ += done; return &step;
            }
        }
    }

    const Script& script_;
    const jit::Kernel& kernel_;
    const Launch& launch_;
    Findings findings_;
    std::vector<Thread> threads_;
    int frames_; ///< Threads that never meet run one after another, in the same registers and local memory.
    Ordering ordering_;
    Memory memory_;
    std::vector<std::uint64_t> registers_;
    std::array<std::int64_t, coordinate_count> coordinates_{};
    std::int64_t operations_ = 0;
    std::int64_t waited_ = 0;
    Watch watch_;
};

} // namespace

std::int64_t operations_run() { return all_operations.load(std::memory_order_relaxed); }

void interpret(const Script& script, const Launch& launch, Allocations& allocations) {
    const auto turn = allocations.take_turn();
    const jit::StandardFloatMode mode;
    Interpreter(script, launch, allocations).run();
}

} // namespace lambent::backends::check
