// The statements of a random program.

#include "scene.hpp"

#include <algorithm>
#include <random>

namespace fuzz {
namespace {

using Kind = Statement::Kind;
using Use = Memory::Use;

/// Where a statement stands.
struct Context {
    Spread spread = Spread::block;
    /// The threads that must leave the innermost loop or call together; empty where none may be left.
    std::optional<Spread> loop{}, call{};
    Type result = Type::i32; ///< Of that call.
    int depth = 0;
    int loops = 0;
    bool memory_is_open = false;
};

class Generator : Scene {
public:
    using Scene::Scene;

    Program run() {
        remaining_ = dice.pick({2, 3, 4, 6, 8, 10, 14, 20});
        exits_ = dice.chance(35);
        cooperation_ = is_grid() ? dice.pick({12, 12, 60}) : 0;
        for (int count = dice.between(1, 2); count > 0; --count) declare(program.body, true);
        if (program.is_smooth) {
            const Expression input = element(memories.front(), Spread::thread, 1);
            variables.push_back({add(program.body, {.kind = Kind::declare, .values = {input}, .type = input.type}),
                                 Spread::thread, true});
        }
        while (remaining_ > 0) statement(program.body, {});

        for (const Memory& memory : std::vector(memories)) {
            if (memory.use != Use::owned || space_of(memory) == Space::global) continue;
            show(program.body, element(memory, Spread::thread, 0));
        }
        for (const Variable& known : variables) show(program.body, known.name);
        if (program.math == Math::fast && dice.chance(75)) tame(program);
        if (program.is_smooth) smoothen(program, dice);
        return std::move(program);
    }

private:
    Spread any_spread() {
        return dice.pick({Spread::block, Spread::warp, Spread::thread, Spread::thread, Spread::thread});
    }
    Expression value(Type type, Spread spread = Spread::thread) { return expression(type, spread, dice.between(1, 3)); }

    /// Stores a value in an array of its own.
    void show(Block& block, const Expression& shown, bool approximate = false) {
        const Memory memory = make_owned(Space::global, shown.type, false);
        program.storages[window_of(memory).storage].approximate = approximate;
        block.push_back({.kind = Kind::assign, .values = {slot_of(memory, 0), shown}});
    }

    /// Adds a statement that declares a variable, and gives the variable.
    Expression add(Block& block, Statement statement) {
        statement.number = program.variable_count++;
        block.push_back(std::move(statement));
        return variable(block.back().number, block.back().type);
    }

    void statement(Block& block, const Context& context) {
        --remaining_;
        while (!try_statement(block, context)) {
        }
    }

    bool try_statement(Block& block, const Context& context) {
        const bool may_nest = context.depth < 4 && remaining_ > 0;
        int roll = dice.below(100 + (2 * cooperation_));
        const auto takes = [&](int share) { return (roll -= share) < 0; };
        if (takes(8)) return declare(block, dice.chance(50));
        if (takes(18)) return assign(block, context);
        if (takes(2)) return name_product(block);
        if (takes(14)) return store(block);
        if (takes(15)) return may_nest && branch(block, context);
        if (takes(3)) return may_nest && confine(block, context);
        if (takes(13)) return may_nest && context.loops < 2 && loop(block, context);
        if (takes(14)) return jump(block, context);
        if (takes(3)) return may_nest && call(block, context);
        if (takes(6)) return atomic(block);
        if (takes(4)) return rarity(block);
        if (takes(cooperation_)) return context.spread < Spread::thread && collective(block, context);
        return context.spread < Spread::thread && !context.memory_is_open && share(block, context);
    }

    /// A block of statements. `finish` adds to it while its variables are still in scope.
    Block nested(Context context, const std::function<void(Block&)>& finish = {}) {
        const auto sizes = std::array{variables.size(), indices.size(), memories.size()};
        ++context.depth;
        Block block;
        for (int count = dice.between(1, 4); block.empty() || (count > 0 && remaining_ > 0); --count) {
            statement(block, context);
        }
        if (variables.size() > sizes[0] && !assign(block, context, variables.back().name))
            show(block, variables.back().name);
        if (finish) finish(block);
        variables.resize(sizes[0]);
        indices.resize(sizes[1]);
        memories.resize(sizes[2]);
        return block;
    }

    bool declare(Block& block, bool is_mutable) {
        const Spread spread = dice.chance(50) ? Spread::thread : any_spread();
        Statement declaration{.kind = is_mutable ? Kind::declare : Kind::let, .type = number_or_record()};
        // A variable that starts out the same in every thread need not stay so.
        const Spread initial = is_mutable && dice.chance(40) ? Spread::block : spread;
        if (!is_mutable || dice.chance(80)) declaration.values = {value(declaration.type, initial)};
        variables.push_back({add(block, std::move(declaration)), spread, is_mutable});
        return true;
    }

    /// A product that a variable holds is rounded before a sum gets it.
    bool name_product(Block& block) {
        const Type type = real_type();
        const Expression product = operation(Operation::multiply, {value(type), value(type)});
        const Expression named = add(block, {.kind = Kind::let, .values = {product}, .type = type});
        std::vector terms{named, dice.chance(25) ? named : dice.chance(40) ? product : value(type)};
        if (dice.chance(50)) std::ranges::reverse(terms);
        show(block, operation(dice.pick({Operation::add, Operation::subtract}), std::move(terms)));
        variables.push_back({named});
        return true;
    }

    bool assign(Block& block, const Context& context, const std::optional<Expression>& term = {}) {
        const Variable target = dice.pick(variables);
        if (!target.is_mutable || target.spread < (term ? Spread::thread : context.spread)) return false;
        if (term && term->number == target.name.number) return false;
        const Expression place = term || dice.chance(50) ? number_in(target.name, target.spread) : target.name;
        const Type type = place.type;
        Expression source = term ? cast(type, number_in(*term, Spread::thread))
                                 : value(type, dice.chance(20) ? Spread::block : target.spread);
        if (type != Type::record && (term || dice.chance(50)))
            source = cast(type, operation(Operation::add, {place, source}));
        block.push_back({.kind = Kind::assign, .values = {place, source}});
        return true;
    }

    bool store(Block& block) {
        const Memory* memory = find_memory([](const Memory& candidate) { return candidate.use == Use::owned; });
        if (memory == nullptr) return false;
        if (dice.chance(15) && slot_count(*memory) <= 4) {
            for (std::int64_t slot = 0; slot < slot_count(*memory); ++slot) {
                block.push_back(
                    {.kind = Kind::assign,
                     .values = {slot_of(*memory, slot), expression(window_of(*memory).type, Spread::thread, 1)}});
            }
            return true;
        }
        Expression target = element(*memory, Spread::thread, 2);
        if (dice.chance(50)) target = number_in(target, Spread::thread);
        Expression source = value(target.type);
        if (target.type != Type::record && dice.chance(35))
            source = cast(target.type, operation(Operation::add, {target, source}));
        block.push_back({.kind = Kind::assign, .values = {target, source}});
        return true;
    }

    bool branch(Block& block, Context context) {
        const Spread spread = any_spread();
        Statement choice{.kind = Kind::branch, .values = {condition(spread, 2)}};
        context.spread = std::max(context.spread, spread);
        choice.body = nested(context, [&](Block& body) {
            if (dice.chance(25)) leave(body, context);
        });
        if (dice.chance(40)) choice.otherwise = nested(context);
        block.push_back(std::move(choice));
        return true;
    }

    /// A number that may be anything becomes an index, by a test around its uses or by an early way out.
    bool confine(Block& block, Context context) {
        const Spread spread = any_spread();
        const Type type = index_type();
        const Expression wild =
            add(block, {.kind = Kind::let, .values = {indirect(value(type, spread))}, .type = type});
        const Bounded index{wild, dice.between(1, 12), spread};
        variables.push_back({wild, spread});
        context.spread = std::max(context.spread, spread);
        Statement choice{.kind = Kind::branch, .values = {is_below(wild, index.bound)}};
        // Several times, so that it is often the one chosen.
        constexpr int weight = 3;
        const bool leaves = dice.chance(40) && leave(choice.otherwise, context);
        indices.insert(indices.end(), weight, index);
        if (!leaves) {
            choice.body = nested(context);
            indices.resize(indices.size() - weight);
        }
        block.push_back(std::move(choice));
        return true;
    }

    /// The bounds of a `range`, at most `turns` apart.
    std::vector<Expression> bounds(Type type, Spread spread, bool from_zero, int turns) {
        const Expression distance =
            dice.chance(35) ? fixed(Type::i32, dice.between(1, turns)) : below(turns + 1, Type::i32, spread, 2);
        if (from_zero) return {fixed(type, 0), cast(type, distance), fixed(type, 1)};
        const Expression begin = expression(type, spread, 1);
        const bool down = is_signed(type) && dice.chance(35);
        const Expression end = operation(down ? Operation::subtract : Operation::add, {begin, cast(type, distance)});
        Expression step = dice.chance(70) ? fixed(Type::i32, dice.between(1, 3))
                                          : operation(Operation::add, below(3, Type::i32, spread, 1), 1);
        if (down)
            step = step.operands.empty() ? fixed(Type::i32, -std::int64_t(step.bits))
                                         : operation(Operation::negate, {step});
        return {begin, cast(type, end), cast(type, step)};
    }

    /// From an `int` that may be negative to an `unsigned`.
    std::vector<Expression> mixed_bounds(Spread spread, int turns) {
        return {operation(Operation::subtract, below(4, Type::i32, spread, 1), 2), below(turns, Type::u32, spread, 1),
                fixed(Type::i32, dice.between(1, 2))};
    }

    /// The bounds of a `range` that strides through an array with an element for each item.
    std::vector<Expression> across_items(Type type, Spread spread, int turns) {
        Expression step = fixed(type, (program.items() / turns) + 1);
        step.other_bits += dice.below(2);
        return {below(program.items(), type, spread, 0), fixed(type, program.items()), step};
    }

    bool loop(Block& block, Context context) {
        const Spread spread = any_spread();
        // Threads may also part company inside a loop whose bounds they agree on.
        context.spread = std::max({context.spread, spread, dice.chance(35) ? Spread::thread : Spread::block});
        context.loop = context.spread;
        ++context.loops;

        Statement result{.kind = dice.chance(70) ? Kind::range : Kind::repeat, .number = program.variable_count++};
        if (result.kind == Kind::range)
            result.type = dice.pick({Type::i32, Type::i32, Type::i64, Type::u32, Type::u64, Type::i8});
        const bool strides =
            result.kind == Kind::range && result.type != Type::i8 && context.loops == 1 && dice.chance(20);
        const Expression counter = variable(result.number, result.type);
        const bool is_index = result.kind == Kind::repeat || strides || dice.chance(60);
        // A long loop gets past the copies that unrolling makes of its body.
        const int turns = context.loops == 1 && dice.chance(20) ? dice.pick({9, 16, 37}) : 5;
        if (result.kind == Kind::range)
            result.values =
                strides ? across_items(result.type, spread, turns) : bounds(result.type, spread, is_index, turns);
        if (result.kind == Kind::range && result.type == Type::i64 && !is_index && dice.chance(50)) {
            result.values = mixed_bounds(spread, turns);
        }
        variables.push_back({counter, context.spread});
        if (is_index) indices.push_back({counter, strides ? program.items() : turns, context.spread});
        if (result.kind == Kind::repeat) {
            const Expression fuel = operation(Operation::less, counter, dice.between(1, turns));
            result.values = {{Expression::Kind::both, Type::boolean, {fuel, condition(context.spread, 1)}}};
        }
        result.body = nested(context, [&](Block& body) {
            if (dice.chance(5)) leave(body, context);
        });
        variables.pop_back();
        if (is_index) indices.pop_back();
        block.push_back(std::move(result));
        return true;
    }

    bool leave(Block& block, const Context& context) {
        if (context.loop >= context.spread && jumps_ < jump_limit && dice.chance(75)) {
            block.push_back({.kind = dice.chance(55) ? Kind::break_loop : Kind::continue_loop, .number = jumps_++});
        } else if (context.call >= context.spread) {
            block.push_back({.kind = Kind::return_early, .values = {value(context.result, *context.call)}});
        } else if (exits_ && dice.chance(50)) {
            block.push_back({.kind = Kind::exit});
        } else {
            return false;
        }
        return true;
    }

    bool jump(Block& block, Context context) {
        const Spread spread = any_spread();
        context.spread = std::max(context.spread, spread);
        Block body;
        if (!leave(body, context)) return false;
        block.push_back({.kind = Kind::branch, .values = {condition(spread, 1)}, .body = std::move(body)});
        return true;
    }

    bool call(Block& block, Context context) {
        context.spread = std::max(context.spread, any_spread());
        context.loop.reset();
        context.call = context.spread;
        context.result = number_or_record();
        Statement helper{.kind = Kind::call, .type = context.result};
        helper.body = nested(context, [&](Block& body) {
            jump(body, context);
            helper.values = {value(context.result, context.spread)};
        });
        variables.push_back({add(block, std::move(helper)), context.spread});
        return true;
    }

    bool has_atomics(const Memory& memory) const {
        const Type type = program.windows[memory.windows.back()].type;
        return type >= Type::i32 && type <= Type::u64 && space_of(memory) != Space::local;
    }

    bool has_real_atomics(const Memory& memory) const {
        const Type type = window_of(memory).type;
        return (type == Type::f32 || type == Type::f64) && space_of(memory) != Space::local;
    }

    bool atomic(Block& block) {
        const Memory* memory = find_memory([&](const Memory& candidate) {
            const bool has_records = window_of(candidate).type == Type::record && space_of(candidate) != Space::local;
            return candidate.use == Use::counters ||
                   (candidate.use == Use::owned &&
                    (has_atomics(candidate) || has_real_atomics(candidate) || has_records));
        });
        if (memory == nullptr) return false;
        memory->use == Use::owned&& has_real_atomics(*memory) ? update_real(block, *memory) : update(block, *memory);
        return true;
    }

    /// A sum of any terms, which only the element's owner may make. Odd terms keep denormals out of it.
    void update_real(Block& block, const Memory& memory) {
        const Expression target = element(memory, any_spread(), 2);
        Statement result{
            .kind = Kind::atomic, .values = {target}, .type = target.type, .intrinsic = Intrinsic::atomic_add};
        if (program.is_smooth) {
            // The old value has no derivative.
            result.values.push_back(value(target.type, any_spread()));
            const Expression old = detached(add(block, std::move(result)));
            if (dice.chance(30))
                variables.push_back({add(block, {.kind = Kind::let, .values = {old}, .type = old.type})});
            return;
        }
        if (dice.chance(25)) result.intrinsic = Intrinsic::atomic_exchange;
        result.values.push_back(cast(target.type, operation(Operation::bit_or, value(Type::i32, any_spread()), 1)));
        variables.push_back({add(block, std::move(result))});
        // Sums whose results go unused may be made in any order.
        show(block, variables.back().name);
    }

    void update(Block& block, const Memory& memory) {
        const bool is_owned = memory.use == Use::owned;
        const Expression whole = element(memory, any_spread(), 2);
        Expression target = number_in(whole, Spread::thread);
        while (whole.type == Type::record && target.type != Type::i32) target = number_in(whole, Spread::thread);
        Statement result{.kind = Kind::atomic, .values = {target}, .type = target.type, .intrinsic = memory.update};
        if (is_real(target.type) && !program.is_smooth) result.values.push_back(small_whole(target.type, any_spread()));
        if (is_owned) result.intrinsic = Intrinsic(dice.between(0, int(Intrinsic::atomic_store)));
        if (result.intrinsic == Intrinsic::atomic_compare_exchange && dice.chance(50)) result.values.push_back(target);
        const int count = result.intrinsic == Intrinsic::atomic_load               ? 1
                          : result.intrinsic == Intrinsic::atomic_compare_exchange ? 3
                                                                                   : 2;
        while (std::ssize(result.values) < count) result.values.push_back(value(target.type, any_spread()));
        const bool gives = is_owned && result.intrinsic != Intrinsic::atomic_store;
        const Expression old = add(block, std::move(result));
        if (gives) variables.push_back({old});
    }

    /// Threads draw numbers from a counter in any order, but their sum is fixed.
    void draw_tickets(Block& block) {
        const Type type = atomic_type();
        const Memory next = make_plain(Use::counters, Space::global, type, {dice.between(1, 3)});
        const Memory total = make_plain(Use::counters, Space::global, type, {1});
        const Expression ticket = add(
            block, {.kind = Kind::atomic, .values = {element(next, any_spread(), 1), fixed(type, 3)}, .type = type});
        add(block, {.kind = Kind::atomic, .values = {slot_of(total, 0), ticket}, .type = type});
    }

    void add_under_lock(Block& block) {
        const Memory lock = make_plain(Use::counters, Space::global, Type::i32, {1});
        std::ranges::fill(program.storages.back().bytes, 0);
        const Memory totals = make_plain(Use::counters, Space::global, Type::i32, {dice.between(1, 3)});
        add(block, {.kind = Kind::atomic,
                    .values = {element(totals, any_spread(), 1), value(Type::i32), slot_of(lock, 0)},
                    .intrinsic = Intrinsic::locked_add});
    }

    bool rarity(Block& block) {
        const int kind = dice.below(program.items() <= 256 ? 12 : 10);
        if (kind >= 10) {
            add_under_lock(block);
        } else if (kind < 5) {
            const Type type = number_or_record();
            memories.push_back(make_plain(Use::owned, Space::local, type, {dice.between(1, 9)}));
            block.push_back({.kind = Kind::local, .number = memories.back().windows.front()});
            block.push_back(
                {.kind = Kind::assign, .values = {element(memories.back(), Spread::thread, 2), value(type)}});
        } else if (kind < 8) {
            show(block, transcendental(real_type()), true);
        } else if (kind < 9) {
            draw_tickets(block);
        } else {
            block.push_back({.kind = Kind::fence});
        }
        return true;
    }

    bool collective(Block& block, const Context& context) {
        const auto last =
            context.spread == Spread::block && dice.chance(70) ? Intrinsic::block_first : Intrinsic::warp_sum;
        const auto intrinsic = Intrinsic(dice.between(int(Intrinsic::shuffle), int(last)));
        Statement result{.kind = Kind::collective, .intrinsic = intrinsic};
        Spread spread = Spread::thread;
        if (intrinsic <= Intrinsic::shuffle_xor) {
            result.type = number_or_record();
            result.values = {value(result.type), intrinsic == Intrinsic::shuffle && dice.chance(50)
                                                     ? value(Type::i32, any_spread())
                                                     : below(32, Type::i32, any_spread(), 1)};
        } else if (intrinsic <= Intrinsic::warp_all) {
            result.type = intrinsic == Intrinsic::ballot ? Type::u32 : Type::boolean;
            result.values = {condition(Spread::thread, 1)};
            spread = Spread::warp;
        } else {
            const bool is_total = intrinsic == Intrinsic::warp_sum || intrinsic == Intrinsic::block_sum;
            result.type = is_total ? dice.pick({Type::i32, Type::f32, Type::u64}) : Type::i32;
            if (program.is_smooth) result.type = Type::f64;
            result.values = {value(result.type)};
            if (is_total || intrinsic == Intrinsic::block_first) {
                spread = intrinsic == Intrinsic::warp_sum ? Spread::warp : Spread::block;
            }
        }
        variables.push_back({add(block, std::move(result)), spread});
        return true;
    }

    /// Between two barriers, threads read or update each other's elements.
    bool share(Block& block, Context context) {
        const Memory* found = find_memory([&](const Memory& candidate) {
            return candidate.use == Use::owned && space_of(candidate) != Space::local;
        });
        const auto position = found - memories.data();
        const Memory closed = *found;
        Memory open = closed;
        open.open_to = context.spread == Spread::warp || dice.chance(25) ? Spread::warp : Spread::block;
        // Reals must start as small whole numbers, which a thread that has exited could not see to.
        const bool sums_reals = has_real_atomics(open) && !exits_ && !program.is_smooth;
        const bool sums_roughly = has_real_atomics(open) && program.is_smooth;
        open.use = (has_atomics(open) || sums_reals || sums_roughly) && dice.chance(40) ? Use::counters : Use::input;
        const Type type = window_of(open).type;
        // An extreme has no derivative in memory that is also written in other ways.
        open.update = sums_roughly ? Intrinsic::atomic_add : any_update(type);
        for (std::int64_t slot = 0; sums_reals && open.use == Use::counters && slot < slot_count(open); ++slot) {
            block.push_back({.kind = Kind::assign, .values = {slot_of(open, slot), small_whole(type, Spread::thread)}});
        }
        const Statement barrier{.kind = open.open_to == Spread::warp ? Kind::sync_warp : Kind::sync_threads};

        block.push_back(barrier);
        memories[position] = open;
        if (open.use == Use::counters) {
            update(block, open);
        } else {
            const Expression other = element(open, Spread::thread, 1);
            variables.push_back({add(block, {.kind = Kind::let, .values = {other}, .type = other.type})});
        }
        context.loop = context.call = std::nullopt;
        context.memory_is_open = true;
        while (remaining_ > 0 && dice.chance(40)) statement(block, context);
        memories[position] = closed;
        block.push_back(barrier);
        return true;
    }

    int remaining_ = 0;
    int cooperation_ = 0; ///< The share of collective operations, and of stretches between barriers.
    int jumps_ = 0;
    bool exits_ = false;
};

} // namespace

Program generate(std::uint64_t seed, bool is_smooth) {
    Program program = Generator(seed, is_smooth).run();
    program.schedule = std::mt19937(seed)() % 1000;
    return program;
}

} // namespace fuzz
