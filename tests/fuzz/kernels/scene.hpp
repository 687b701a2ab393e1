#pragma once

// What a program under construction can name, and the expressions that can be made from that.

#include "dice.hpp"
#include "program.hpp"

#include <optional>

namespace fuzz {

/// The threads that are sure to agree on a value, or to reach a statement together.
enum class Spread : std::uint8_t { block, warp, thread };

Expression fixed(Type type, std::int64_t value);
Expression variable(int number, Type type);
Expression cast(Type type, Expression value);
Expression detached(Expression value);
Expression operation(Operation which, std::vector<Expression> operands);
/// With a constant of the left side's type that never changes.
Expression operation(Operation which, Expression left, std::int64_t right);
/// The same integer, but not directly a sum or product, which would not be allowed to wrap in an index.
Expression indirect(Expression value);
/// `value >= 0 && value < bound`
Expression is_below(const Expression& value, std::int64_t bound);

/// Turns a program's reals into small whole numbers, and drops what would make any other of them.
void tame(Program& program);

/// Makes the `double`s in a program's arrays and arguments mild, chooses its inputs, and detaches what becomes a
/// narrower real.
void smoothen(Program& program, Dice& dice);

struct Variable {
    Expression name;
    Spread spread = Spread::thread;
    bool is_mutable = false;
};

/// An integer from 0 up to `bound`.
struct Bounded {
    Expression value;
    std::int64_t bound = 1;
    Spread spread = Spread::thread;
};

/// One or two windows, and the rule that keeps their accesses free of races.
struct Memory {
    enum class Use : std::uint8_t {
        input,    ///< Only read.
        owned,    ///< Each element belongs to one thread.
        counters, ///< Only updated, with one atomic operation whose order does not matter.
    };

    Use use = Use::input;
    std::vector<int> windows{};
    std::array<std::optional<Expression>, 2> owner{}; ///< For each axis: the only index that a thread may use, if any.
    Intrinsic update = Intrinsic::atomic_add;
    /// Between two barriers, owned memory becomes the input or the counters of a whole block or warp.
    std::optional<Spread> open_to{};
};

/// A program's launch, arrays and variables. Each program draws on only a few types and operations, so that they meet
/// each other often.
class Scene {
public:
    /// Chooses the launch and the arrays, and starts the body with the numbers of the item and the thread.
    explicit Scene(std::uint64_t seed, bool is_smooth = false);

    bool is_grid() const { return program.rank == 0; }
    Type any_type() { return dice.pick(types_); }
    Type number_or_record() { return has_records_ && dice.chance(40) ? Type::record : any_type(); }
    Type real_type() { return program.is_smooth ? Type::f64 : dice.pick({Type::f32, Type::f64}); }
    Type atomic_type() { return dice.pick({Type::i32, Type::u32, Type::i64, Type::u64}); }
    /// An atomic operation whose order does not matter.
    Intrinsic any_update(Type type) {
        if (!is_real(type)) return Intrinsic(dice.below(int(Intrinsic::atomic_exchange)));
        return dice.chance(60) ? Intrinsic::atomic_add : dice.pick({Intrinsic::atomic_min, Intrinsic::atomic_max});
    }
    Type index_type() { return dice.pick({Type::i32, Type::i32, Type::i64, Type::u32}); }

    /// Threads agree on it at least as far as `spread` says.
    Expression expression(Type type, Spread spread, int depth);
    Expression condition(Spread spread, int depth);
    Expression transcendental(Type type);
    Expression below(std::int64_t bound, Type type, Spread spread, int depth);

    /// A real from -1 to 2. Sums of those are exact in any order.
    Expression small_whole(Type type, Spread spread);

    /// An element that this thread may use.
    Expression element(const Memory& memory, Spread spread, int depth);
    /// A number as it is, and of a record one of its members.
    Expression number_in(Expression value, Spread spread);
    /// With `slot` on the axis that has no owner.
    Expression slot_of(const Memory& memory, std::int64_t slot) const;
    std::int64_t slot_count(const Memory& memory) const;

    /// New memory, which the caller may add to `memories`.
    Memory make_owned(Space space, Type type, bool with_slots);
    Memory make_plain(Memory::Use use, Space space, Type type, const std::vector<std::int64_t>& extents);

    /// One of `memories` that passes the test.
    Memory* find_memory(const std::function<bool(const Memory&)>& test);
    const Window& window_of(const Memory& memory) const { return program.windows[memory.windows.front()]; }
    Space space_of(const Memory& memory) const { return program.storages[window_of(memory).storage].space; }

    Dice dice;
    Program program;
    // What is in scope.
    std::vector<Variable> variables;
    std::vector<Bounded> indices;
    std::vector<Memory> memories;

private:
    void choose_launch();
    void choose_form();
    void name_coordinates();
    void choose_arrays();
    Expression name(Expression value, std::int64_t bound, Spread spread);

    int add_storage(Space space, Type type, std::int64_t count);
    void add_twin(Memory& memory);

    Expression constant(Type type);
    Expression record(Spread spread, int depth);
    Expression leaf(Type type, Spread spread);
    Expression load(Type type, Spread spread, int depth);
    Expression guarded_load(Spread spread);
    Expression compute(Operation which, Type type, Spread spread, int depth);
    Expression reinterpret(Type type, Spread spread, int depth);
    Expression neighbour(const Memory& memory, const Expression& own, int depth);

    bool is_regular_ = false; ///< Every window is a whole array, which is what the fastest paths need.
    bool has_records_ = false;
    std::vector<Type> types_;
    std::vector<Operation> operations_;
    Expression item_;   ///< The number of the item, or of the thread in the whole Grid.
    Expression thread_; ///< In its block.
};

} // namespace fuzz
