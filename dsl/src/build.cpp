#include "dsl/src/build.hpp"

#include "dsl/src/arithmetic.hpp"
#include "dsl/src/variables.hpp"
#include "jit/src/reports.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace lambent::dsl {
namespace {

using jit::Binding;
using jit::no_value;
using jit::Space;
using jit::Value;
using From = Binding::From;

/// One thing that a place may turn out to be: a variable, or an address in one buffer.
struct Target {
    Value condition; ///< Or no_value, if it is the only one.
    StepId step;
    std::uint32_t buffer = 0;
};

class Translator {
public:
    Translator(const Tape& tape, const std::vector<bool>& promoted, const LaunchFacts& facts,
               const BuildOptions& options)
        : tape_(tape), promoted_(promoted), facts_(facts), check_bounds_(options.check_bounds),
          fuses_floats_(options.fuses_floats),
          keeps_rules_(options.keeps_rules || std::ranges::count(tape.steps, Op::vary, &Step::op) != 0),
          has_tiles_(std::ranges::count(tape.steps, Kind::tile_access, &Step::kind) != 0), variables_(tape, builder_) {
        built_.source = {.name = options.name, .sites = {}, .messages = {}, .copies_bytes = tape.copies_bytes};
        jit::Kernel& kernel = built_.kernel;
        kernel.name = options.name;
        kernel.math = options.math;
        kernel.rank = tape.rank;
        kernel.small_extent = facts.small_extent;
        kernel.fills_device = facts.fills_device;
        kernel.block = facts.block;
        built_.bindings = launch_bindings();
    }

    Built run() && {
        Lines lines = lines_of(tape_);
        built_.source.sites = std::move(lines.distinct);
        sites_ = std::move(lines.numbers);
        for (StepId id = 0; id < tape_.steps.size(); ++id) declare_outermost(id);
        for (StepId id = 0; id < tape_.steps.size(); ++id) {
            const Step& step = tape_.steps[id];
            builder_.set_site(sites_[step.site]);
            if (step.kind == Kind::control)
                id = control(id);
            else
                translate(id, step);
        }
        return std::move(built_);
    }

private:
    Value parameter(jit::Parameter parameter, Binding binding) {
        parameter.source = static_cast<std::uint32_t>(built_.bindings.size());
        built_.bindings.push_back(binding);
        built_.kernel.parameters.push_back(parameter);
        return builder_.emit(Op::parameter, parameter.type, {}, built_.kernel.parameters.size() - 1);
    }

    std::uint32_t add_buffer(jit::Buffer buffer) {
        built_.kernel.buffers.push_back(std::move(buffer));
        return static_cast<std::uint32_t>(built_.kernel.buffers.size() - 1);
    }

    /// Arrays and tables are in scope everywhere, wherever they were first used.
    void declare_outermost(StepId id) {
        const Step& step = tape_.steps[id];
        if (step.kind == Kind::array) {
            const ArrayFacts& facts = facts_.arrays[step.immediate];
            buffers_[id] = add_buffer({.source = static_cast<std::uint32_t>(1 + step.immediate),
                                       .alignment = facts.aligned ? full_alignment : 1,
                                       .aliased = facts.aliased,
                                       .small = facts.small});
        } else if (step.kind == Kind::table) {
            const Table& table = tape_.tables[step.immediate];
            jit::Buffer buffer{.alignment = full_alignment, .small = true};
            if (table.number && promoted_[*table.number]) {
                buffer.source = static_cast<std::uint32_t>(1 + tape_.array_count + step.immediate);
            } else {
                buffer.space = Space::constant;
                buffer.contents = tape_.table_bytes.substr(table.first, table.size);
                // Never empty, which no target can declare.
                buffer.contents.resize(std::max<std::size_t>(table.size, 1));
                buffer.bytes = std::ssize(buffer.contents);
            }
            buffers_[id] = add_buffer(std::move(buffer));
        } else if (step.kind >= Kind::extent && step.kind <= Kind::misalignment) {
            variables_[id] = geometry(step);
        }
    }

    Value geometry(const Step& step) {
        const Step& array = tape_.steps[step.operands[0]];
        const ArrayFacts& facts = facts_.arrays[array.immediate];
        const auto axis = static_cast<std::uint32_t>(step.immediate);
        Binding binding{From::extent, axis, static_cast<std::uint32_t>(array.immediate)};
        jit::Parameter bounded;
        if (facts.small) {
            bounded.lowest = -jit::small_limit;
            bounded.highest = jit::small_limit;
        }
        if (step.kind == Kind::stride) {
            const bool is_last = axis + 1 == array.operands[0];
            if (is_last && facts.unit_stride) return builder_.integer(Type::i64, 1);
            const std::size_t from_last = array.operands[0] - 1 - axis;
            if (!is_last && from_last <= facts.short_strides.size() && facts.short_strides[from_last - 1] != 0) {
                return builder_.integer(Type::i64, facts.short_strides[from_last - 1]);
            }
            if (!is_last && facts.aligned_rows) {
                bounded.multiple_of = full_alignment / std::gcd(full_alignment, array.operands[1]);
                if (has_tiles_) bounded.lowest = 0; // Only a GPU's bulk copies need to know.
            }
            binding.from = From::stride;
            return parameter(bounded, binding);
        }
        bounded.lowest = 0;
        if (step.kind == Kind::misalignment) {
            if (facts.aligned) return builder_.integer(Type::i64, 0);
            binding.from = From::misalignment;
        }
        return parameter(bounded, binding);
    }

    void translate(StepId id, const Step& step) {
        Value& result = variables_[id];
        switch (step.kind) {
        case Kind::constant: result = builder_.constant(step.type.type, step.immediate); break;
        case Kind::number: result = number(step); break;
        case Kind::copy: result = read(step.operands[0], step.type); break;
        case Kind::compute: result = compute(step); break;
        case Kind::intrinsic: result = intrinsic(step); break;
        case Kind::block_size: result = builder_.integer(Type::i32, facts_.block[step.immediate]); break;
        case Kind::assign: assign(step); break;
        case Kind::atomic: result = atomic(step); break;
        case Kind::tile_access: result = tile_access(step); break;
        case Kind::scratch: scratch(id, step); break;
        case Kind::choice: choice(id, step); break;
        case Kind::report: report(id, step); break;
        default: break;
        }
    }

    Value number(const Step& step) {
        const Type type = step.type.type;
        if (!promoted_[step.immediate]) return builder_.constant(type, tape_.numbers[step.immediate].bits);
        const Type passed = jit::size_of(type) < 4 ? Type::u32 : type;
        return builder_.cast(
            type, parameter({.type = passed}, {From::number, 0, static_cast<std::uint32_t>(step.immediate)}));
    }

    Value compute(const Step& step) {
        if (!keeps_rules_ && (step.op == Op::stand_in || step.op == Op::with_slope))
            return read(step.operands[0], step.type);
        std::array<Typed, 4> operands;
        const auto count = static_cast<std::size_t>(jit::info(step.op).operand_count);
        for (std::size_t k = 0; k < count; ++k) operands[k] = read(step.operands[k]);
        const Value value = build_operation(builder_, step.op, step.type, std::span(operands).first(count));
        if (step.op == Op::subscript) built_.kernel.code[value].immediate = step.immediate;
        if (step.mark == Mark::no_overflow) built_.kernel.code[value].no_overflow = true;
        return value;
    }

    Value intrinsic(const Step& step) {
        if (step.op == Op::thread_index && facts_.block[step.immediate] == 1) return builder_.integer(Type::i32, 0);
        const int count = jit::info(step.op).operand_count;
        const auto operand = [&](int k) { return k < count ? read(step.operands[k]).value : no_value; };
        return builder_.emit(step.op, step.type.type, {operand(0), operand(1), operand(2)}, step.immediate);
    }

    Value tile_access(const Step& step) {
        const bool stores = step.op == Op::tile_store;
        const Type type = stored(step.type.type);
        const Value value = stores ? builder_.cast(type, variables_[step.operands[3]]) : no_value;
        Value loaded = builder_.constant(type, 0);
        for (const Target& target : targets_of(step.operands[0], stores)) {
            const auto perform = [&] {
                const Value made = access(step.op, stores ? Type::none : type, target, variables_[step.operands[1]],
                                          variables_[step.operands[2]]);
                built_.kernel.code[made].operands[3] = value;
                built_.kernel.code[made].immediate = step.immediate;
                return stores ? loaded : made;
            };
            loaded = target.condition == no_value ? perform() : builder_.branch(target.condition, loaded, perform);
        }
        return builder_.cast(step.type.type, loaded);
    }

    Value both(Value a, Value b) { return a == no_value ? b : builder_.compute(Op::bit_and, {a, b}); }
    Value is(Value index, std::int64_t value) {
        return builder_.compute(Op::equal, {index, builder_.integer(Type::i64, value)});
    }

    /// The index of a pick. Where bounds are checked it also goes through an access to memory, so that it is guarded
    /// and reported like any other index.
    Value pick_index(const Step& pick, bool writes) {
        const Value index = variables_[pick.operands[0]];
        if (!check_bounds_) return index;
        const Value zero = builder_.integer(Type::i64, 0);
        const Value checked =
            builder_.emit(Op::subscript, Type::i64, {zero, index, zero, builder_.constant(Type::i64, pick.immediate)});
        auto& buffer = sentinels_[writes ? 1 : 0];
        if (!buffer) {
            buffer = add_buffer({.space = writes ? Space::local : Space::constant,
                                 .alignment = 8,
                                 .bytes = 8,
                                 .small = true,
                                 .contents = std::string(writes ? 0 : 8, '\0')});
        }
        const jit::Access access{.buffer = *buffer, .alignment = 8, .scale = 8};
        if (!writes) return builder_.compute(Op::add, {index, builder_.access(Op::load, Type::i64, access, {checked})});
        builder_.access(Op::store, Type::i64, access, {checked, zero});
        return index;
    }

    void find_targets(StepId id, Value condition, bool writes, std::vector<Target>& targets) {
        const Step& step = tape_.steps[id];
        if (step.kind == Kind::pick) {
            const Value index = pick_index(step, writes);
            for (std::int64_t k = 0; std::cmp_less(k, step.immediate); ++k) {
                find_targets(tape_.steps[id - step.immediate + k].operands[0], both(condition, is(index, k)), writes,
                             targets);
            }
        } else if (step.kind != Kind::address) {
            targets.push_back({condition, id});
        } else if (const Step& source = tape_.steps[step.operands[0]]; source.kind == Kind::choice) {
            for (const StepId buffer : candidates_[step.operands[0]]) {
                targets.push_back({both(condition, is(variables_[source.operands[0]], buffer)), id, buffers_[buffer]});
            }
        } else {
            targets.push_back({condition, id, buffers_[step.operands[0]]});
        }
    }

    std::vector<Target> targets_of(StepId id, bool writes) {
        std::vector<Target> targets;
        find_targets(id, no_value, writes, targets);
        return targets;
    }

    /// A memory operation, on the line of its subscript.
    Value access(Op op, Type type, const Target& target, Value a = no_value, Value b = no_value) {
        const Step& step = tape_.steps[target.step];
        const std::uint64_t known = std::gcd(std::gcd(std::uint64_t{step.operands[2]}, step.immediate),
                                             std::uint64_t{built_.kernel.buffers[target.buffer].alignment});
        const jit::Access where{.buffer = target.buffer,
                                .alignment = std::max(step.operands[3], static_cast<std::uint32_t>(known)),
                                .scale = step.operands[2],
                                .offset = static_cast<std::int64_t>(step.immediate)};
        const Value value = builder_.access(op, type, where, {variables_[step.operands[1]], a, b});
        built_.kernel.code[value].site = sites_[step.site];
        return value;
    }

    static Type stored(Type type) { return type == Type::boolean ? Type::u8 : type; }

    Value load(const Target& target, Op op) {
        const Step& step = tape_.steps[target.step];
        if (step.kind != Kind::address) return variables_[target.step];
        return builder_.cast(step.type.type, access(op, stored(step.type.type), target));
    }

    /// Whether a step is a product that reaches its one use through temporaries alone, such as the members of a Vec.
    bool is_passing_product(StepId id) const {
        if (!fuses_floats_ && result_of(tape_.steps[id]).type == Type::f32) return false;
        for (;; id = tape_.steps[id].operands[0]) {
            const Step& step = tape_.steps[id];
            if (step.mark != Mark::temporary) return false;
            if (step.kind != Kind::copy) return step.kind == Kind::compute && step.op == Op::multiply;
        }
    }

    Typed read(StepId id, Op op = Op::load) {
        const Step& step = tape_.steps[id];
        if (step.kind != Kind::address && step.kind != Kind::pick)
            return {variables_[id], result_of(step), is_passing_product(id)};
        const std::vector<Target> targets = targets_of(id, false);
        Value value = load(targets.front(), op);
        for (const Target& target : std::span(targets).subspan(1))
            value = builder_.select(target.condition, load(target, op), value);
        return {value, step.type};
    }

    Value read(StepId id, Scalar type) { return convert(builder_, read(id), type); }

    void assign(const Step& step) {
        const Scalar type = result_of(tape_.steps[step.operands[0]]);
        const Value value = read(step.operands[1], type);
        for (const Target& target : targets_of(step.operands[0], true)) {
            const bool always = target.condition == no_value;
            if (tape_.steps[target.step].kind != Kind::address) {
                Value& variable = variables_[target.step];
                variable = always ? value : builder_.select(target.condition, value, variable);
                continue;
            }
            if (!always) builder_.emit(Op::begin_if, Type::none, {target.condition});
            access(Op::store, Type::none, target, builder_.cast(stored(type.type), value));
            if (!always) builder_.emit(Op::end);
        }
    }

    Value atomic(const Step& step) {
        if (step.op == Op::atomic_load) return read(step.operands[0], step.op).value;
        const Type type = step.type.type;
        const bool by_bits =
            jit::is_real(type) && (step.op == Op::atomic_exchange || step.op == Op::atomic_compare_exchange);
        const Type bits = type == Type::f32 ? Type::u32 : Type::u64;
        const Type moved = by_bits ? bits : type;
        std::array<Value, 2> values{no_value, no_value};
        for (int k = 1; k < jit::info(step.op).operand_count; ++k) {
            values[k - 1] = read(step.operands[k], step.type);
            if (by_bits) values[k - 1] = builder_.emit(Op::bit_cast, moved, {values[k - 1]});
        }
        Value old = builder_.constant(moved, 0);
        for (const Target& target : targets_of(step.operands[0], true)) {
            const auto perform = [&] {
                const Value value = access(step.op, moved, target, values[0], values[1]);
                return step.op == Op::atomic_store ? old : value;
            };
            old = target.condition == no_value ? perform() : builder_.branch(target.condition, old, perform);
        }
        return by_bits ? builder_.emit(Op::bit_cast, type, {old}) : old;
    }

    void scratch(StepId id, const Step& step) {
        const auto bytes = static_cast<std::int64_t>(step.immediate);
        const std::uint32_t buffer = buffers_[id] = add_buffer({.space = space_of(step),
                                                                .alignment = full_alignment,
                                                                .bytes = std::max<std::int64_t>(bytes, 1),
                                                                .small = bytes < jit::small_limit});
        if (space_of(step) == Space::shared) return;
        if (step.operands[0] == 0)
            built_.kernel.code[builder_.emit(Op::forget)].access.buffer = buffer;
        else
            fill_with_zeros(buffer, bytes, std::min(step.operands[1], 8U));
    }

    void fill_with_zeros(std::uint32_t buffer, std::int64_t bytes, std::uint32_t width) {
        constexpr std::array types{Type::u8, Type::u16, Type::u32, Type::u64};
        const Value zero = builder_.constant(types[std::countr_zero(width)], 0);
        const auto store = [&](Value index) {
            builder_.access(Op::store, Type::none, {.buffer = buffer, .alignment = width, .scale = width},
                            {index, zero});
        };
        const std::int64_t count = bytes / width;
        constexpr std::int64_t most_unrolled = 32;
        if (count <= most_unrolled) {
            for (std::int64_t index = 0; index < count; ++index) store(builder_.integer(Type::i64, index));
            return;
        }
        const std::uint32_t slot = builder_.new_slot();
        builder_.feed(slot, builder_.integer(Type::i64, 0));
        const Value loop = builder_.emit(Op::begin_loop);
        const Value index = builder_.phi(slot, Type::i64);
        builder_.emit(Op::begin_if, Type::none,
                      {builder_.compute(Op::less_equal, {builder_.integer(Type::i64, count), index})});
        builder_.emit(Op::leave, Type::none, {loop});
        builder_.emit(Op::end);
        store(index);
        builder_.feed(slot, builder_.compute(Op::add, {index, builder_.integer(Type::i64, 1)}));
        builder_.emit(Op::end);
    }

    void choice(StepId id, const Step& step) {
        const auto options = [&](StepId source) {
            return tape_.steps[source].kind == Kind::choice ? candidates_[source] : std::vector{source};
        };
        std::ranges::set_union(options(step.operands[1]), options(step.operands[2]),
                               std::back_inserter(candidates_[id]));
    }

    void report(StepId id, const Step& step) {
        jit::Message message{.kind = static_cast<jit::Message::Kind>(step.operands[3]),
                             .site = sites_[step.site],
                             .text = tape_.text.substr(step.operands[0], step.operands[1])};
        std::vector<Value> values;
        for (const Step& item : std::span(tape_.steps).subspan(id - step.operands[2], step.operands[2])) {
            const Typed value = read(item.operands[0]);
            values.push_back(value.type.format == detail::Format::plain ? value.value
                                                                        : convert(builder_, value, {Type::f32}));
            message.types.push_back(builder_.type_of(values.back()));
            if (item.mark == Mark::same_argument)
                ++message.groups.back();
            else
                message.groups.push_back(1);
        }
        if (message.kind == jit::Message::Kind::print) {
            if (const auto problem = jit::format_problem(message)) {
                throw TraceError(fmt::format("at {}: print cannot format {} values with \"{}\": {}",
                                             describe(tape_.sites[step.site]), message.groups.size(),
                                             support::printable(message.text), *problem));
            }
        }
        for (const Value value : values) builder_.emit(Op::report_value, Type::none, {value});
        builder_.emit(Op::report, Type::none, {}, built_.source.messages.size());
        built_.source.messages.push_back(std::move(message));
    }

    /// Gives the last step that it has dealt with.
    StepId control(StepId id) {
        const Step& step = tape_.steps[id];
        switch (step.op) {
        case Op::begin_if:
            if (step.mark == Mark::when_checking && !check_bounds_) return end_of_arm(id);
            variables_.begin(id, read(step.operands[0], bool_scalar));
            return id;
        case Op::begin_else: variables_.begin_else(); return id;
        case Op::end: variables_.end(); return id;
        case Op::leave:
        case Op::exit:
            if (step.op == Op::leave)
                variables_.leave(step.operands[0]);
            else
                variables_.exit();
            return skip_unreachable(id);
        default: variables_.begin(id); return id;
        }
    }

    /// The `begin_else` or `end` that follows a step in its own region, or the end of the tape.
    StepId end_of_arm(StepId id) const {
        for (int depth = 0; ++id < tape_.steps.size();) {
            const Step& step = tape_.steps[id];
            if (step.kind != Kind::control) continue;
            if ((step.op == Op::begin_else || step.op == Op::end) && depth == 0) break;
            depth += int{jit::begins_region(step.op)} - int{step.op == Op::end};
        }
        return id;
    }

    /// A block that nothing leaves is not built, so what follows it is just as unreachable.
    StepId skip_unreachable(StepId id) {
        do id = end_of_arm(id);
        while (variables_.end_unbuilt_block());
        return id - 1;
    }

    const Tape& tape_;
    const std::vector<bool>& promoted_;
    const LaunchFacts& facts_;
    bool check_bounds_;
    bool fuses_floats_;
    bool keeps_rules_;
    bool has_tiles_;
    Built built_;
    jit::Builder builder_{built_.kernel};
    Variables variables_;
    std::vector<std::uint32_t> sites_;
    std::map<StepId, std::uint32_t> buffers_;
    std::map<StepId, std::vector<StepId>> candidates_; ///< The buffers that a choice may name.
    std::array<std::optional<std::uint32_t>, 2> sentinels_;
};

} // namespace

std::vector<Binding> launch_bindings() {
    std::vector<Binding> bindings(jit::max_rank + 1, {From::serial});
    for (std::uint32_t axis = 0; axis < jit::max_rank; ++axis) bindings[axis] = {From::launch_extent, axis};
    return bindings;
}

Built build(const Tape& tape, const std::vector<bool>& promoted, const LaunchFacts& facts,
            const BuildOptions& options) {
    return Translator(tape, promoted, facts, options).run();
}

} // namespace lambent::dsl
