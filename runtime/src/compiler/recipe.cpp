#include "runtime/src/compiler/reasons.hpp"

#include "backends/src/compiler.hpp"
#include "jit/src/text.hpp"

#include <fmt/format.h>

namespace lambent::detail {
namespace {

using dsl::Kind;
using dsl::Step;
using dsl::Tape;

/// An unrolled trace may have millions of passages and numbers, which would be most of its entry.
constexpr std::size_t most_kept = 500;

std::string line_of(const Tape& tape, const Step& step) { return dsl::describe(tape.sites[step.site]); }

std::string_view name_of(Scalar type) {
    if (type.format == Format::plain) return jit::name_of(type.type);
    return type.format == Format::half ? "f16" : "bf16";
}

/// Something that arrives with each launch, in the order in which the trace met them.
struct Argument {
    const Step* step;
    const Step* first_access = nullptr;
};

std::vector<Argument> arguments_of(const Tape& tape) {
    std::vector<Argument> arguments;
    std::vector<std::size_t> by_array(tape.array_count);
    for (const Step& step : tape.steps) {
        if (step.kind == Kind::array) {
            by_array[step.immediate] = arguments.size();
            arguments.push_back({&step});
        } else if (step.kind == Kind::number && tape.numbers[step.immediate].origin == Origin::varying) {
            arguments.push_back({&step});
        } else if (step.kind == Kind::address && tape.steps[step.operands[0]].kind == Kind::array) {
            Argument& argument = arguments[by_array[tape.steps[step.operands[0]].immediate]];
            if (argument.first_access == nullptr) argument.first_access = &step;
        }
    }
    return arguments;
}

/// "const f32[:,:]". A trace knows only the size of an element that is no plain number: "12B[:]".
std::vector<std::string> argument_types(const Tape& tape) {
    const std::vector<bool> written = dsl::written_arrays(tape);
    std::vector<std::string> types;
    for (const auto [step, access] : arguments_of(tape)) {
        if (step->kind == Kind::number) {
            types.emplace_back(name_of(step->type));
            continue;
        }
        const auto bytes = static_cast<int>(step->operands[1]);
        const bool is_number = access != nullptr && jit::size_of(access->type.type) == bytes;
        types.push_back(fmt::format("{}{}[{}]", written[step->immediate] ? "" : "const ",
                                    is_number ? std::string(name_of(access->type)) : fmt::format("{}B", bytes),
                                    fmt::join(std::vector<char>(step->operands[0], ':'), ",")));
    }
    return types;
}

std::string list_of(std::vector<std::string> types) {
    constexpr std::size_t most_shown = 8;
    if (const std::size_t count = types.size(); count > most_shown) {
        types.resize(most_shown);
        types.back() = fmt::format("{} more", count - most_shown + 1);
    }
    return fmt::format("({})", fmt::join(types, ", "));
}

/// "2-D", or "Grid 16x16" with the threads of a block.
std::string launch_kind(const Ingredients& ingredients) {
    if (ingredients.tape.rank > 0) return fmt::format("{}-D", ingredients.tape.rank);
    std::span<const int> block = ingredients.facts.block;
    while (block.size() > 1 && block.back() == 1) block = block.first(block.size() - 1);
    return fmt::format("Grid {}", fmt::join(block, "x"));
}

std::vector<cache::Circumstance> circumstances_of(const Ingredients& ingredients) {
    const backends::Driver& driver = driver_of(ingredients.device);
    const dsl::BuildOptions& options = ingredients.options;
    return {{"the name", options.name},
            {"the launch", launch_kind(ingredients)},
            {"the list of arguments", list_of(argument_types(ingredients.tape))},
            {"the math mode", std::string(jit::math_names[static_cast<std::size_t>(options.math)])},
            {"bounds checking", options.check_bounds ? "on" : "off"},
            {"the device", driver.info().model},
            {"the driver", driver.info().driver},
            {"the target", backends::compiler_of(driver).target()},
            {std::string(cache::build_subject), cache::lambent_build()},
            {"LLVM", std::string(cache::llvm_version())}};
}

/// Lines are left out of the shapes, so that moving code about changes none of them.
void add_shapes(const Tape& tape, cache::Recipe& recipe) {
    std::vector<Step> steps = tape.steps;
    for (Step& step : steps) step.site = 0;
    const auto shape_of = [&](std::size_t first, std::size_t end) {
        return cache::hash({{reinterpret_cast<const char*>(steps.data() + first), (end - first) * sizeof(Step)}});
    };
    recipe.steps = std::ssize(steps);
    recipe.shape = shape_of(0, steps.size());
    for (std::size_t first = 0, end = 0; first < steps.size() && recipe.passages.size() < most_kept; first = end) {
        while (end < steps.size() && tape.steps[end].site == tape.steps[first].site) ++end;
        recipe.passages.push_back({line_of(tape, tape.steps[first]), shape_of(first, end)});
    }
}

cache::Fact short_fact(std::string subject, std::string property, dsl::ShortAxes axes, std::string line = {}) {
    if (axes[0] != 0)
        property += axes[1] == 0 ? fmt::format(" ({})", axes[0]) : fmt::format(" ({}, {})", axes[1], axes[0]);
    return {std::move(subject), std::move(property), axes[0] != 0, std::move(line)};
}

std::vector<cache::Fact> facts_of(const Tape& tape, const dsl::LaunchFacts& launch) {
    const std::string small = "small enough for 32-bit indices";
    std::vector<cache::Fact> facts{
        {"the launch", small, launch.small_extent},
        {"the launch", "large enough to fill the device", launch.fills_device},
        {"the launch", "sure to stay in bounds where the host can tell", launch.failures == 0}};
    if (tape.rank > 1) facts.push_back(short_fact("the launch", "short in its last axes", launch.short_axes));
    int position = 0;
    for (const auto [step, access] : arguments_of(tape)) {
        const std::string subject = fmt::format("argument {}", ++position);
        if (step->kind != Kind::array) continue;
        const dsl::ArrayFacts& array = launch.arrays[step->immediate];
        const std::string line = access != nullptr ? line_of(tape, *access) : "";
        facts.push_back({subject, "16-byte aligned", array.aligned, line});
        if (step->operands[0] > 1) facts.push_back({subject, "aligned in every row", array.aligned_rows, line});
        facts.push_back({subject, "contiguous along its last axis", array.unit_stride, line});
        if (step->operands[0] > 1)
            facts.push_back(short_fact(subject, "a long array of short rows", array.short_strides, line));
        facts.push_back({subject, small, array.small, line});
        facts.push_back({subject, "apart from the other arguments", !array.aliased, line});
    }
    return facts;
}

std::string value_of(const Step& step, std::uint64_t bits) {
    if (step.kind == Kind::table) return fmt::format("table {:08x}", bits >> 32);
    if (step.type.format != Format::plain) return fmt::format("{} bits {:#06x}", name_of(step.type), bits);
    return jit::print(step.type.type, bits);
}

std::vector<cache::Number> numbers_of(const Tape& tape, const Promotion& promotion) {
    std::vector<cache::Number> numbers;
    for (std::int64_t index = 0; index < std::ssize(tape.numbers) && numbers.size() < most_kept; ++index) {
        const dsl::HostNumber& number = tape.numbers[index];
        if (number.origin == Origin::varying) continue;
        const Step& step = tape.steps[number.step];
        numbers.push_back({index, line_of(tape, step), value_of(step, number.bits), promotion.is_parameter[index]});
    }
    return numbers;
}

} // namespace

cache::Recipe recipe_of(const Ingredients& ingredients) {
    cache::Recipe recipe;
    recipe.circumstances = circumstances_of(ingredients);
    add_shapes(ingredients.tape, recipe);
    recipe.facts = facts_of(ingredients.tape, ingredients.facts);
    recipe.numbers = numbers_of(ingredients.tape, ingredients.promotion);
    return recipe;
}

std::string signature_of(const Ingredients& ingredients) {
    const Tape& tape = ingredients.tape;
    std::vector<std::string> types = argument_types(tape);
    for (std::size_t index = 0; index < tape.numbers.size(); ++index) {
        if (!ingredients.promotion.is_parameter[index] || tape.numbers[index].origin == Origin::varying) continue;
        const Step& step = tape.steps[tape.numbers[index].step];
        types.emplace_back(step.kind == Kind::table ? "table" : name_of(step.type));
    }
    return launch_kind(ingredients) + ' ' + list_of(std::move(types));
}

} // namespace lambent::detail
