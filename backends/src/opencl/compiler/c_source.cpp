#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/compiler/c_memory.hpp"
#include "jit/src/regions.hpp"

#include <fmt/format.h>

namespace lambent::backends::opencl {
namespace {

using namespace jit;

constexpr std::string_view all_memory = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

/// The longest expression that is written into the one that uses it, and not given a name.
constexpr std::size_t longest_inline = 48;

/// Compilers refuse braces nested 256 deep, so an `if` or a block that is deeper than this is written with `goto`.
constexpr int deepest_braces = 64;

/// Intel's runtime makes a call of each `fma`, and one instruction of Clang's own.
constexpr std::string_view inline_fma = R"(#ifdef __has_builtin
#if __has_builtin(__builtin_elementwise_fma)
#define fma __builtin_elementwise_fma
#endif
#endif
)";

/// It also makes branches of nested `?:`, over which it can crash or mix up its items. Arguments need no branch.
constexpr std::string_view choice_function =
    "static inline __attribute__((overloadable)) {0} choose(bool c, {0} a, {0} b) {{ return c ? a : b; }}";

class Writer {
public:
    Writer(const Prepared& prepared, const Target& target)
        : prepared_(prepared), kernel_(prepared.kernel), target_(target), memory_(prepared, target),
          regions_(kernel_.code), slots_(kernel_), values_(kernel_.code.size()), uses_(kernel_.code.size()),
          needs_label_(kernel_.code.size()) {
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& instruction = kernel_[value];
            for (const Value input : instruction.inputs()) {
                const bool needs_name =
                    regions_.parent(input) != regions_.parent(value) || repeats_operands(kernel_, instruction);
                uses_[input] += needs_name ? 2 : 1;
            }
        }
    }

    std::string run() {
        write_heading();
        depth_ = 1;
        for (const std::string& declaration : memory_.locals()) line("{}", declaration);
        text_ += '\n';
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            if (info(kernel_[value].op).effect == Effect::control) {
                control(value);
            } else {
                operation(value);
            }
        }
        return text_ + "}\n";
    }

private:
    template <class... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        text_.append(4 * static_cast<std::size_t>(depth_), ' ');
        text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
    }

    void write_heading() {
        const auto enable = [this](std::string_view name) {
            line("#pragma OPENCL EXTENSION cl_khr_{} : enable", name);
        };
        if (kernel_.math != Math::fast) line("#pragma OPENCL FP_CONTRACT OFF");
        if (uses(kernel_, Type::f64)) enable("fp64");
        if (uses_wide_atomics(kernel_)) {
            enable("int64_base_atomics");
            enable("int64_extended_atomics");
        }
        if (has(target_, Quirk::needs_helper_functions)) {
            if (uses(kernel_, Op::fma)) text_ += inline_fma;
            for (const Type type : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
                if (type != Type::f64 || uses(kernel_, type)) line(choice_function, c_type(type));
            }
        }
        for (const std::string& definition : memory_.globals()) line("{}", definition);
        text_ += '\n';

        const auto [x, y, z] = kernel_.block;
        if (kernel_.is_grid()) line("__attribute__((reqd_work_group_size({}, {}, {})))", x, y, z);
        if (prepared_.uses_sub_groups) line("__attribute__((intel_reqd_sub_group_size({})))", warp_size);
        std::string arguments;
        for (const std::string& argument : memory_.arguments()) {
            arguments += (arguments.empty() ? "\n        " : ",\n        ") + argument;
        }
        line("__kernel void {}({}) {{", symbol_name(kernel_), arguments.empty() ? "void" : arguments);
    }

    void operation(Value value) {
        const Instruction& instruction = kernel_[value];
        std::vector<Expression> operands;
        for (const Value input : instruction.inputs()) operands.push_back(values_[input]);
        if (instruction.op == Op::forget) return;

        Expression result = express(instruction, operands);
        const bool is_pure = info(instruction.op).effect == Effect::none;
        const bool is_name = instruction.op == Op::constant || instruction.op == Op::parameter;
        if (is_name || (is_pure && uses_[value] == 1 && result.text.size() <= longest_inline)) {
            values_[value] = std::move(result);
        } else if (uses_[value] == 0) {
            line("{};", result.text);
        } else {
            define(value, result.text);
        }
    }

    void define(Value value, std::string_view text) {
        values_[value] = {fmt::format("v{}", names_++)};
        line("const {} {} = {};", c_type(kernel_[value].type), values_[value].text, text);
    }

    Expression express(const Instruction& instruction, std::span<const Expression> operands) const {
        const std::uint64_t immediate = instruction.immediate;
        const auto position = [&](std::string_view function, std::uint64_t dimension) {
            return Expression{fmt::format("({}){}({})", c_type(instruction.type), function, dimension)};
        };
        if (info(instruction.op).typing == Typing::memory) return {memory_.access(instruction, operands)};
        switch (instruction.op) {
        case Op::constant: return c_literal(instruction.type, immediate);
        case Op::parameter: return {memory_.parameter(immediate)};
        case Op::item_index: return position("get_global_id", kernel_.rank - 1 - immediate);
        case Op::thread_index: return position("get_local_id", immediate);
        case Op::block_index: return position("get_group_id", immediate);
        case Op::grid_size: return position("get_num_groups", immediate);
        case Op::fence: return {fence()};
        case Op::barrier: return {fmt::format("barrier({})", all_memory)};
        case Op::warp_barrier: return {fmt::format("sub_group_barrier({})", all_memory)};
        case Op::ballot: return {fmt::format("sub_group_ballot({}).x", operands[0].text)};
        case Op::shuffle: return {fmt::format("sub_group_shuffle({}, {})", operands[0].text, operands[1].text)};
        default: return c_arithmetic(kernel_, instruction, operands, target_);
        }
    }

    // OpenCL C 1.2's own fence promises nothing beyond the work-group.
    std::string fence() const {
        if (target_.ptx) return R"(asm volatile("membar.gl;" ::: "memory"))";
        if (!target_.scoped_fence) return fmt::format("mem_fence({})", all_memory);
        return fmt::format("atomic_work_item_fence({}, memory_order_seq_cst, memory_scope_device)", all_memory);
    }

    void control(Value value) {
        const Instruction& instruction = kernel_[value];
        const std::uint64_t slot = instruction.immediate;
        switch (instruction.op) {
        case Op::begin_else: return begin_else(regions_.parent(value));
        case Op::end: return end(regions_.parent(value));
        case Op::leave: return leave(instruction.operands[0]);
        case Op::exit: return line("return;");
        case Op::feed: {
            const bool declares = value < slots_.point(slot) && is_loop_slot(slot);
            const std::string type = declares ? fmt::format("{} ", c_type(kernel_[slots_.phi(slot)].type)) : "";
            return line("{}s{} = {};", type, slot, values_[instruction.operands[0]].text);
        }
        case Op::phi:
            // A loop sets its slots one after another, so what they held at its top needs names of its own.
            if (is_loop_slot(slot)) return define(value, fmt::format("s{}", slot));
            values_[value] = {fmt::format("s{}", slot)};
            return;
        default: return begin(value);
        }
    }

    bool is_loop_slot(std::uint64_t slot) const { return kernel_[slots_.point(slot)].op == Op::begin_loop; }
    bool has_braces(Value region) const { return !braced_.empty() && braced_.back() == region; }

    void begin(Value region) {
        for (Value phi = regions_.end(region) + 1; phi < kernel_.code.size() && kernel_[phi].op == Op::phi; ++phi) {
            line("{} s{};", c_type(kernel_[phi].type), kernel_[phi].immediate);
        }
        const Instruction& instruction = kernel_[region];
        if (instruction.op == Op::begin_loop) {
            if (has(target_, Quirk::breaks_vectorised_loops)) line("#pragma clang loop vectorize(disable)");
            if (instruction.immediate == keep_rolled) line("#pragma unroll 1");
            line("for (;;) {{");
            loops_.push_back(region);
        } else if (depth_ > deepest_braces) {
            if (instruction.op == Op::begin_block) return;
            line("if (!{}) goto after{};", values_[instruction.operands[0]].wrapped(), regions_.middle(region));
            needs_label_[region] = true;
            return;
        } else if (instruction.op == Op::begin_if) {
            line("if ({}) {{", values_[instruction.operands[0]].text);
        } else {
            line("{{");
        }
        braced_.push_back(region);
        ++depth_;
    }

    void begin_else(Value region) {
        if (!has_braces(region)) {
            line("goto after{};", regions_.end(region));
            return line("after{}:;", regions_.middle(region));
        }
        --depth_;
        line("}} else {{");
        ++depth_;
    }

    void end(Value region) {
        if (kernel_[region].op == Op::begin_loop) loops_.pop_back();
        if (has_braces(region)) {
            braced_.pop_back();
            --depth_;
            line("}}");
        }
        if (needs_label_[region]) line("after{}:;", regions_.end(region));
    }

    void leave(Value region) {
        if (!loops_.empty() && loops_.back() == region) return line("break;");
        needs_label_[region] = true;
        line("goto after{};", regions_.end(region));
    }

    const Prepared& prepared_;
    const Kernel& kernel_;
    const Target& target_;
    CMemory memory_;
    Regions regions_;
    Slots slots_;
    std::vector<Expression> values_;
    std::vector<int> uses_; ///< A use that needs the value to have a name counts twice.
    std::vector<bool> needs_label_;
    std::vector<Value> loops_, braced_; ///< The open ones, outermost first.
    std::string text_;
    int depth_ = 0;
    int names_ = 0;
};

} // namespace

std::string c_source(const Prepared& prepared, const Target& target) { return Writer(prepared, target).run(); }

bool needs_newer_c(const Prepared& prepared, const Target& target) {
    return prepared.uses_sub_groups || (target.scoped_fence && !target.ptx && uses(prepared.kernel, Op::fence));
}

} // namespace lambent::backends::opencl
