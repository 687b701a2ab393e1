#include "runtime/src/compiler/retrace.hpp"

#include "jit/src/regions.hpp"
#include "runtime/src/launch/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lambent::detail {
namespace {

using dsl::Kind;
using dsl::Mark;
using dsl::Step;
using dsl::StepId;
using jit::Value;
using From = jit::Binding::From;

constexpr StepId no_step = jit::no_value;

class Retracer {
public:
    Retracer(const jit::Kernel& kernel, const Descent& descent)
        : kernel_(kernel), descent_(descent), original_(descent.trace.tape), regions_(kernel.code),
          steps_(kernel.code.size()), variables_(kernel.slot_count, no_step), sources_(kernel.buffers.size(), no_step) {
    }

    DerivedTrace run() && {
        tape().rank = kernel_.rank;
        tape().has_fine_units = original_.has_fine_units;
        const dsl::Lines lines = dsl::lines_of(original_);
        for (std::size_t site = 0; site < original_.sites.size(); ++site) {
            if (lines.numbers[site] == tape().sites.size()) tape().sites.push_back(original_.sites[site]);
        }
        for (const std::uint64_t bits : {0, 1})
            add({.kind = Kind::constant, .type = dsl::index_scalar, .immediate = bits});
        declare_buffers();
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            site_ = kernel_[value].site;
            steps_[value] = translate(value, kernel_[value]);
        }
        const std::string& name = descent_.trace.name;
        result_.name = name.empty() ? std::string(descent_.role) : fmt::format("{}, {}", name, descent_.role);
        result_.math = descent_.trace.math;
        result_.bounds_check = descent_.trace.bounds_check;
        result_.shape = shape_of(tape(), result_.options());
        return std::move(result_);
    }

private:
    dsl::Tape& tape() { return result_.tape; }

    StepId add(Step step) {
        step.site = site_;
        tape().steps.push_back(step);
        return static_cast<StepId>(tape().steps.size() - 1);
    }

    void declare_buffers() {
        const std::vector<bool> written = jit::written_buffers(kernel_);
        for (const jit::Instruction& access : kernel_.code) {
            const std::uint32_t number = access.access.buffer;
            if (jit::info(access.op).typing != jit::Typing::memory || sources_[number] != no_step) continue;
            const jit::Buffer& buffer = kernel_.buffers[number];
            const auto space = static_cast<std::uint16_t>(buffer.space);
            site_ = access.site;
            if (buffer.space == jit::Space::global)
                sources_[number] = add_array(buffer.source, written[number], jit::accessed_type(kernel_, access));
            else if (buffer.space == jit::Space::constant)
                sources_[number] = add_table(buffer.contents);
            else
                sources_[number] =
                    add({.kind = Kind::scratch, .space = space, .immediate = static_cast<std::uint64_t>(buffer.bytes)});
        }
    }

    StepId add_array(std::uint32_t source, bool writes, jit::Type type) {
        const jit::Part part = jit::part_of(source);
        const std::uint32_t original = jit::array_of(source);
        const bool has_its_layout = part != jit::Part::columns;
        Step step{
            .kind = Kind::array,
            .operands = {1, static_cast<StepId>(part == jit::Part::log ? descent_.log_word : jit::size_of(type))}};
        for (const Step& other : original_.steps) {
            if (has_its_layout && other.kind == Kind::array && other.immediate == original)
                step.operands = other.operands;
        }
        step.immediate = tape().array_count++;
        result_.arrays.push_back({part, original, writes, type});
        const StepId array = add(step);
        if (has_its_layout) layouts_.try_emplace(original, array);
        return array;
    }

    StepId add_table(const std::string& contents) {
        const StepId step = add({.kind = Kind::table,
                                 .space = static_cast<std::uint16_t>(jit::Space::constant),
                                 .operands = {static_cast<StepId>(contents.size())},
                                 .immediate = tape().tables.size()});
        const std::uint64_t hash = dsl::hash_bytes(contents);
        tape().tables.push_back(
            {nullptr, hash, tape().table_bytes.size(), contents.size(), step, tape().numbers.size()});
        tape().table_bytes += contents;
        tape().numbers.push_back({hash, step, Origin::named});
        result_.numbers.push_back(jit::no_value);
        return step;
    }

    /// The extents and strides of an array are those of each of its parts, so that the launch facts reach them.
    StepId parameter(const jit::Parameter& given) {
        // Whether an adjoint is fresh is compiled in until it changes.
        Origin origin = jit::part_of(given.source) == jit::Part::adjoint ? Origin::named : Origin::varying;
        if (given.source < descent_.built.bindings.size()) {
            const auto [from, axis, index] = descent_.built.bindings[given.source];
            if ((from == From::extent || from == From::stride) && layouts_.contains(index)) {
                const auto [known, is_new] = geometry_.try_emplace(given.source);
                const Kind kind = from == From::extent ? Kind::extent : Kind::stride;
                if (is_new)
                    known->second = add(
                        {.kind = kind, .type = dsl::index_scalar, .operands = {layouts_[index]}, .immediate = axis});
                return known->second;
            }
            if (from == From::number) origin = original_.numbers[index].origin;
        }
        const StepId step = add({.kind = Kind::number,
                                 .type = {given.type},
                                 .operands = {static_cast<StepId>(origin)},
                                 .immediate = tape().numbers.size()});
        tape().numbers.push_back({0, step, origin});
        result_.numbers.push_back(given.source);
        return step;
    }

    StepId access(const jit::Instruction& instruction, const std::array<StepId, 4>& operands) {
        const auto [buffer, alignment, scale, offset] = instruction.access;
        const Scalar type{jit::accessed_type(kernel_, instruction)};
        const StepId place = add({.kind = Kind::address,
                                  .type = type,
                                  .operands = {sources_[buffer], operands[0], static_cast<StepId>(scale), alignment},
                                  .immediate = static_cast<std::uint64_t>(offset)});
        if (instruction.op == Op::load) return add({.kind = Kind::copy, .type = type, .operands = {place}});
        if (instruction.op == Op::store) return add({.kind = Kind::assign, .operands = {place, operands[1]}});
        return add(
            {.kind = Kind::atomic, .op = instruction.op, .type = type, .operands = {place, operands[1], operands[2]}});
    }

    StepId report(const jit::Message& message) {
        const std::vector<StepId> values = std::exchange(reported_, {});
        if (message.kind == jit::Message::Kind::print && !descent_.prints) return 0;
        auto next = values.begin();
        for (const int count : message.groups) {
            for (int k = 0; k < count; ++k)
                add({.kind = Kind::item, .mark = k == 0 ? Mark::none : Mark::same_argument, .operands = {*next++}});
        }
        const std::array operands{static_cast<StepId>(tape().text.size()), static_cast<StepId>(message.text.size()),
                                  static_cast<StepId>(values.size()), static_cast<StepId>(message.kind)};
        tape().text += message.text;
        return add({.kind = Kind::report, .operands = operands});
    }

    /// A slot is a variable, which is declared just before its region.
    StepId begin(Value region, const std::array<StepId, 4>& operands) {
        for (Value phi = regions_.end(region) + 1; phi < kernel_.code.size() && kernel_[phi].op == Op::phi; ++phi)
            variables_[kernel_[phi].immediate] = add({.kind = Kind::constant, .type = {kernel_[phi].type}});
        return add({.kind = Kind::control, .op = kernel_[region].op, .mark = Mark::left, .operands = operands});
    }

    StepId translate(Value value, const jit::Instruction& instruction) {
        const Op op = instruction.op;
        const Scalar type{instruction.type};
        std::array<StepId, 4> operands{};
        std::ranges::transform(instruction.inputs(), operands.begin(), [&](Value operand) { return steps_[operand]; });
        if (jit::info(op).typing == jit::Typing::memory) return access(instruction, operands);
        if (jit::begins_region(op)) return begin(value, operands);
        switch (op) {
        case Op::constant: return add({.kind = Kind::constant, .type = type, .immediate = instruction.immediate});
        case Op::parameter: return parameter(kernel_.parameters[instruction.immediate]);
        case Op::cast: return add({.kind = Kind::copy, .type = type, .operands = operands});
        case Op::phi: return add({.kind = Kind::copy, .type = type, .operands = {variables_[instruction.immediate]}});
        case Op::feed:
            if (StepId& variable = variables_[instruction.immediate]; variable == no_step)
                return variable = add(
                           {.kind = Kind::copy, .type = {kernel_[instruction.operands[0]].type}, .operands = operands});
            return add({.kind = Kind::assign, .operands = {variables_[instruction.immediate], operands[0]}});
        case Op::forget: return 0;
        case Op::report_value: return reported_.emplace_back(operands[0]);
        case Op::report: return report(descent_.built.source.messages[instruction.immediate]);
        default: break;
        }
        if (jit::info(op).effect == jit::Effect::control)
            return add({.kind = Kind::control, .op = op, .operands = operands});
        const bool is_intrinsic = instruction.inputs().size() <= 2 && !instruction.no_overflow;
        return add({.kind = is_intrinsic ? Kind::intrinsic : Kind::compute,
                    .op = op,
                    .type = type,
                    .mark = instruction.no_overflow ? Mark::no_overflow : Mark::none,
                    .operands = operands,
                    .immediate = instruction.immediate | (op == Op::subscript ? jit::derived_subscript : 0)});
    }

    const jit::Kernel& kernel_;
    const Descent& descent_;
    const dsl::Tape& original_;
    const jit::Regions regions_;
    DerivedTrace result_;
    std::uint32_t site_ = 0;
    std::vector<StepId> steps_, variables_, sources_; ///< By value, by slot and by buffer.
    std::map<std::uint32_t, StepId> layouts_;         ///< For each of the launch's arrays, one with its layout.
    std::map<std::uint32_t, StepId> geometry_;        ///< By Parameter::source.
    std::vector<StepId> reported_;
};

} // namespace

DerivedTrace retrace(const jit::Kernel& kernel, const Descent& descent) { return Retracer(kernel, descent).run(); }

} // namespace lambent::detail
