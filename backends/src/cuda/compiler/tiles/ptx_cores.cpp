#include "backends/src/cuda/compiler/tiles/ptx_cores.hpp"

#include "backends/src/cuda/cuda.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lambent::backends::cuda {
namespace {

using jit::Op;
using jit::Type;
using Kind = jit::Argument::Kind;

/// `{$4, $5, $6}`
std::string list(std::size_t first, std::size_t count) {
    std::string text;
    for (std::size_t k = 0; k < count; ++k) text += fmt::format("{}${}", k == 0 ? "" : ", ", first + k);
    return '{' + text + '}';
}

/// As an instruction names them: its sums, and then its factors.
std::string_view types_of(Factors factors) {
    constexpr std::array<std::string_view, 5> names{"f32.f16.f16", "f32.bf16.bf16", "s32.s8.s8", "f32.tf32.tf32",
                                                    "f64.f64.f64"};
    return names.at(static_cast<std::size_t>(factors));
}

class PtxCores final : public Cores {
public:
    PtxCores(int capability, Machinery& machinery) : capability_(capability), machinery_(machinery) {}

    void open(jit::tiles::Emitter& out, std::uint32_t arena) override {
        out_ = &out;
        for (std::uint32_t buffer = 0; buffer <= arena; ++buffer) {
            const bool is_wanted = buffer == arena || out.kernel().buffers[buffer].space == jit::Space::global;
            const Machine machine{.results = {buffer == arena ? Type::i32 : Type::i64}, .address_of = buffer};
            addresses_.push_back(is_wanted ? out.term(run(machine).front()) : Term());
        }
    }

    Value pack(Value low, Value high) override {
        const jit::Instruction first = out_->kernel()[low], second = out_->kernel()[high];
        if (first.op != second.op || (first.op != Op::to_half && first.op != Op::to_bfloat16))
            return compute("mov.b32 $0, {$1, $2};", Type::u32, {low, high});
        return compute(fmt::format("cvt.rn.{}f16x2.f32 $0, $2, $1;", first.op == Op::to_half ? "" : "b"), Type::u32,
                       {first.operands[0], second.operands[0]});
    }

    Value round_to_tf32(Value real) override { return compute("cvt.rna.tf32.f32 $0, $1;", Type::u32, {real}); }

    Value extreme(jit::Fold fold, Value a, Value b) override {
        return compute(fmt::format("{}.NaN.f32 $0, $1, $2;", fold == jit::Fold::least ? "min" : "max"), Type::f32,
                       {a, b});
    }

    std::array<Value, 4> load_matrices(Term row, bool transposes) override {
        const std::string text =
            fmt::format("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {}, [$4];", transposes ? ".trans" : "", list(0, 4));
        const Values loaded = run({text, std::vector(4, Type::u32)}, {shared(row)});
        return {loaded[0], loaded[1], loaded[2], loaded[3]};
    }

    void multiply_in_warp(Factors factors, std::array<Value, 4>& sums, const std::array<Value, 4>& left,
                          const std::array<Value, 2>& right) override {
        const std::string_view types = types_of(factors);
        std::string text;
        const auto add = [&](std::string_view shape, const std::string& c, const std::string& a, const std::string& b) {
            text += fmt::format("mma.sync.aligned.{}.row.col.{}.{} {}, {}, {}, {};\n\t", shape, types,
                                types.substr(0, 3), c, a, b, c);
        };
        if (factors == Factors::f64 && capability_ < 90) {
            for (std::size_t k = 0; k < 4; ++k)
                add("m8n8k4", list(k % 2 * 2, 2), list(8 + k, 1), list(12 + (k / 2), 1));
        } else {
            add(fmt::format("m16n8k{}", depth_of(factors)), list(0, 4), list(8, 4), list(12, 2));
        }
        Values updated(sums.begin(), sums.end());
        update(text, updated, {left[0], left[1], left[2], left[3], right[0], right[1]});
        std::ranges::copy(updated, sums.begin());
    }

    void multiply_in_group(Factors factors, Values& sums, std::span<const GroupStep> steps, bool overlaps) override {
        machinery_.needs_sm_90a = true;
        Values operands;
        const auto operand = [&](Value value) {
            operands.push_back(value);
            return (2 * sums.size()) + operands.size() - 1;
        };
        std::string text = "{ .reg .pred adds; setp.eq.s32 adds, 0, 0;\n\twgmma.fence.sync.aligned;\n\t";
        for (const GroupStep& step : steps) {
            std::string left, modes = ", 1, 1";
            if (step.left_registers) {
                left = list((2 * sums.size()) + operands.size(), 4);
                std::ranges::for_each(*step.left_registers, operand);
            } else {
                left = fmt::format("${}", operand(describe(step.left)));
                modes += step.left.is_inner_major ? ", 0" : ", 1";
            }
            modes += step.right.is_inner_major ? ", 0" : ", 1";
            text += fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{} {}, {}, ${}, adds{};\n\t", step.columns,
                                depth_of(factors), types_of(factors), list(step.first_sum, step.columns / 2), left,
                                operand(describe(step.right)), factors == Factors::int8 ? "" : modes);
        }
        update(text + fmt::format("wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned {}; }}",
                                  overlaps ? 1 : 0),
               sums, operands);
    }

    void await_products(Values& sums) override { update("wgmma.wait_group.sync.aligned 0;", sums, {}); }

    void copy(Term to, std::uint32_t buffer, Term from, Term bytes) override {
        run({"cp.async.cg.shared.global [$0], [$1], 16, $2;"}, {shared(to), addresses_[buffer] + from, bytes});
    }
    void commit_copies() override { run({"cp.async.commit_group;"}); }
    void await_copies(int pending) override { run({fmt::format("cp.async.wait_group {};", pending)}); }

    void publish() override {
        if (capability_ == 90) run_on_hopper("fence.proxy.async.shared::cta;", {});
    }

    void open_signal(Term signal) override {
        run_on_hopper("mbarrier.init.shared::cta.b64 [$0], 1;", {shared(signal)});
    }
    void close_signal(Term signal) override { run_on_hopper("mbarrier.inval.shared::cta.b64 [$0];", {shared(signal)}); }

    void expect(Term signal, Term bytes) override {
        run_on_hopper("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", {shared(signal), bytes});
    }

    void await_signal(Term signal, Term parity) override {
        run_on_hopper("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
                      "@!done bra again; }",
                      {shared(signal), parity});
    }

    void load_box(const TensorMap& map, const Coordinates& at, Term to, Term signal) override {
        run_with_map(map, at, "shared::cluster.global.mbarrier::complete_tx::bytes [$3], [map, {$0, $1, $2}], [$4]",
                     {shared(to), shared(signal)});
    }

    void store_box(const TensorMap& map, const Coordinates& at, Term from) override {
        run_with_map(map, at, "global.shared::cta.bulk_group [map, {$0, $1, $2}], [$3]", {shared(from)});
    }

    void await_stores(bool until_arrival) override {
        run_on_hopper(
            fmt::format("cp.async.bulk.commit_group; cp.async.bulk.wait_group{} 0;", until_arrival ? "" : ".read"), {});
    }

private:
    Term shared(Term byte) const { return addresses_.back() + byte; }

    Values run(const Machine& machine, const Values& operands = {}) {
        for (const Value operand : operands) out_->emit(Op::machine_operand, Type::none, {operand});
        out_->emit(Op::machine, Type::none, {}, machinery_.machines.size());
        machinery_.machines.push_back(machine);
        Values results;
        for (const Type type : machine.results)
            results.push_back(out_->emit(Op::machine_result, type, {}, results.size()));
        return results;
    }

    void run_on_hopper(const std::string& text, const Values& operands) {
        machinery_.needs_sm_90a = true;
        run({text}, operands);
    }

    Value compute(const std::string& text, Type type, const Values& operands) {
        return run({.text = text, .results = {type}, .is_pure = true}, operands).front();
    }

    void update(const std::string& text, Values& sums, Values operands) {
        Machine machine{.text = text, .updated = sums.size()};
        for (const Value sum : sums) machine.results.push_back(out_->type_of(sum));
        operands.insert(operands.begin(), sums.begin(), sums.end());
        sums = run(machine, operands);
    }

    /// Its fields count in 16 bytes: the start, the distance between panels, and that between sets of 8 lines.
    Value describe(const SharedMatrix& matrix) {
        const std::int64_t swizzle = 8 - std::countr_zero(static_cast<unsigned>(matrix.span));
        const std::int64_t panels = matrix.is_inner_major ? 1 : matrix.panel_bytes / 16 % (1 << 14);
        const Term start = (shared(matrix.start) & 0x3ffff).with(Op::shift_right, 4);
        const Term low = start + ((panels << 16) + (matrix.further / 16));
        return compute("mov.b64 $0, {$1, $2};", Type::u64, {low, out_->number((swizzle << 30) + (matrix.span / 2))});
    }

    std::size_t number_of(const TensorMap& map) {
        const auto literal = [](std::uint64_t number) {
            return jit::Argument{Kind::literal, static_cast<std::uint32_t>(number), Type::u64};
        };
        const auto number = [&](const jit::Instruction& source) {
            jit::Argument argument = literal(source.immediate);
            if (source.op == Op::parameter) argument.kind = Kind::parameter;
            return argument;
        };
        std::vector words(tensor_map_words, literal(0));
        words[map_word::address] = {Kind::memory, map.buffer};
        words[map_word::element_bytes] = literal(map.element_bytes);
        words[map_word::width] = number(map.width);
        words[map_word::lines] = number(map.lines);
        words[map_word::stride] = number(map.stride);
        words[map_word::span] = literal(map.span);
        words[map_word::box_lines] = literal(map.box_lines);

        std::vector<jit::Argument>& all = machinery_.maps;
        const auto is_same = [](const jit::Argument& a, const jit::Argument& b) {
            return a.kind == b.kind && a.index == b.index;
        };
        std::size_t first = 0;
        while (first < all.size() && !std::ranges::equal(words, std::span(all).subspan(first, words.size()), is_same))
            first += words.size();
        if (first == all.size()) all.insert(all.end(), words.begin(), words.end());
        return first / words.size();
    }

    void run_with_map(const TensorMap& map, const Coordinates& at, std::string_view rest, Values operands) {
        operands.insert(operands.begin(), {at[0], at[1], at[2] + map_middle});
        run_on_hopper(fmt::format("{{ .reg .u64 map; mov.u64 map, {}_param_{}; cvta.param.u64 map, map;\n\t"
                                  "cp.async.bulk.tensor.3d.{}; }}",
                                  jit::symbol_name(out_->kernel()), number_of(map), rest),
                      operands);
    }

    int capability_;
    Machinery& machinery_;
    jit::tiles::Emitter* out_ = nullptr;
    std::vector<Term> addresses_; ///< Of each global buffer, and last of the arena.
};

} // namespace

std::unique_ptr<Cores> make_ptx_cores(int capability, Machinery& machinery) {
    return std::make_unique<PtxCores>(capability, machinery);
}

} // namespace lambent::backends::cuda
