#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/unroll.hpp"

namespace lambent::jit {

// The complement of a number rises exactly as it falls, wraps where it does, and reverses each comparison.
void count_upward(Kernel& kernel) {
    struct Mirror {
        CountedLoop counted;
        std::int64_t step;
        std::uint32_t slot = 0;
        Value bound = no_value, phi = no_value;
    };
    const Loops loops(kernel);
    std::map<Value, Mirror> mirrors; // by the old counter's phi
    std::map<Value, Value> tests;
    for (Value loop = 0; loop < kernel.code.size(); ++loop) {
        const std::optional<CountedLoop> counted =
            kernel[loop].op == Op::begin_loop ? loops.counted(loop) : std::nullopt;
        if (!counted || counted->guard == no_value) continue;
        const Instruction& test = kernel[counted->test];
        const std::int64_t step = loops.step_of(loop, counted->phi).value_or(0);
        if ((test.op != Op::less && test.op != Op::less_equal) || test.operands[0] != counted->phi || step >= 0)
            continue;
        mirrors.emplace(counted->phi, Mirror{*counted, -step});
        tests.emplace(counted->test, counted->phi);
    }
    if (mirrors.empty()) return;

    Rewriter out(kernel);
    const auto complement = [&](Value old) {
        const Instruction& made = out.old()[old];
        return made.op == Op::constant ? out.constant(made.type, ~made.immediate)
                                       : out.compute(Op::bit_not, {out.mapped(old)});
    };
    const auto mirror_of = [&](Value feed) {
        const auto found = mirrors.find(loops.slots.phi(out.old()[feed].immediate));
        return found == mirrors.end() ? nullptr : &found->second;
    };
    for (Value value = 0; value < out.old().size(); ++value) {
        // What a run of feeds needs has to come before it.
        std::vector<std::pair<std::uint32_t, Value>> feeds;
        const bool starts_run = value == 0 || out.old()[value - 1].op != Op::feed;
        for (Value feed = value; starts_run && out.old()[feed].op == Op::feed; ++feed) {
            Mirror* mirror = mirror_of(feed);
            if (mirror == nullptr) continue;
            if (mirror->phi == no_value) {
                mirror->slot = out.new_slot();
                mirror->bound = complement(mirror->counted.bound);
            }
            feeds.emplace_back(mirror->slot, mirror->phi == no_value
                                                 ? complement(mirror->counted.start)
                                                 : compute_with(out, Op::add, mirror->phi, mirror->step));
        }
        for (const auto& [slot, fed] : feeds) out.feed(slot, fed);

        if (const auto test = tests.find(value); test != tests.end()) {
            const Mirror& mirror = mirrors.at(test->second);
            out.map(value, out.compute(out.translate(value).op, {mirror.bound, mirror.phi}));
            continue;
        }
        out.keep(value);
        if (const auto found = mirrors.find(value); found != mirrors.end()) {
            found->second.phi = out.phi(found->second.slot, out.old()[value].type);
        }
    }
}

} // namespace lambent::jit
