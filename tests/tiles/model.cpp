#include "model.hpp"

#include "backends/src/compiler.hpp"
#include "backends/src/cuda/compiler/tiles/tiles.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/passes.hpp"
#include "runtime/src/launch/facts.hpp"
#include "runtime/src/launch/guard.hpp"
#include "runtime/src/launch/kernel_state.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::test {
namespace {

using namespace backends::cuda;
using jit::Op;
using jit::size_of;
using jit::Type;

constexpr Type element_type(Factors factors) {
    constexpr std::array types{Type::u16, Type::u16, Type::i8, Type::f32, Type::f64};
    return types.at(static_cast<std::size_t>(factors));
}

constexpr Type bits_of_size(int bytes) {
    return bytes == 1 ? Type::u8 : bytes == 2 ? Type::u16 : bytes == 4 ? Type::u32 : Type::u64;
}

class Model final : public Cores {
public:
    std::set<std::string> used;

    void open(jit::tiles::Emitter& out, std::uint32_t arena) override {
        out_ = &out;
        arena_ = arena;
        const Term thread = out.term(thread_number(out));
        row_ = thread % 32 / 4;
        share_ = thread % 4;
        warp_ = thread / 32 % 4;
    }

    Value pack(Value low, Value high) override {
        return term(low).as(Type::u32) | term(high).as(Type::u32).with(Op::shift_left, 16);
    }
    Value round_to_tf32(Value real) override { return (term(reinterpret(*out_, Type::u32, real)) + 0x1000) & ~0x1fff; }
    Value extreme(jit::Fold fold, Value a, Value b) override { return out_->combine(fold, a, b); }

    std::array<Value, 4> load_matrices(Term row, bool transposes) override {
        std::array<Value, 4> loaded{};
        for (int matrix = 0; matrix < 4; ++matrix) {
            const auto start = [&](Term line) { return term(from_lane(row, line + (8 * matrix))); };
            const auto part = [&](int k) { return read(Type::u16, start((share_ * 2) + k) + (row_ * 2)); };
            const auto both = [&] {
                const Value low = part(0);
                return pack(low, part(1));
            };
            loaded[matrix] = transposes ? both() : read(Type::u32, start(row_) + (share_ * 4));
        }
        return loaded;
    }

    void multiply_in_warp(Factors factors, std::array<Value, 4>& sums, const std::array<Value, 4>& left,
                          const std::array<Value, 2>& right) override {
        used.insert("warp");
        Values totals(sums.begin(), sums.end());
        out_->repeat(out_->number(0), 4, 1, totals, [&](Term share) {
            for (int k = 0; k < 8; ++k) {
                const int half = k / 4, row = k / 2 % 2, column = k % 2;
                const Values a = unpack(factors, from_lane(left[row + (2 * half)], (row_ * 4) + share));
                const Values b = unpack(factors, from_lane(right[half], (((share_ * 2) + column) * 4) + share));
                for (std::size_t part = 0; part < a.size(); ++part)
                    totals[k % 4] = out_->multiply_add(a[part], b[part], totals[k % 4]);
            }
        });
        std::ranges::copy(totals, sums.begin());
    }

    void multiply_in_group(Factors factors, Values& sums, std::span<const GroupStep> steps, bool overlaps) override {
        used.insert({"group", overlaps ? "overlap" : "group"});
        for (const GroupStep& step : steps) {
            const auto first = sums.begin() + static_cast<std::ptrdiff_t>(step.first_sum);
            Values totals(first, first + (step.columns / 2));
            out_->repeat(out_->number(0), depth_of(factors), 1, totals, [&](Term inner) {
                const std::array lefts{left_of(factors, step, 0, inner), left_of(factors, step, 1, inner)};
                for (int k = 0; k < step.columns / 4; ++k) {
                    const Value right = element(factors, step.right, (share_ * 2) + ((k / 2 * 8) + (k % 2)), inner);
                    for (int row = 0; row < 2; ++row) {
                        Value& total = totals[(k / 2 * 4) + (2 * row) + (k % 2)];
                        total = out_->multiply_add(lefts[row], right, total);
                    }
                }
            });
            std::ranges::copy(totals, first);
        }
    }
    void await_products(Values& /*sums*/) override {}

    void copy(Term to, std::uint32_t buffer, Term from, Term bytes) override {
        used.insert("copy");
        require((to % 16).is(0) & (from % 16).is(0));
        out_->repeat(out_->number(0), 16, 1, [&](Term byte) {
            const auto load = [&] { return Values{access(Op::load, Type::u8, buffer, from + byte.as(Type::i64))}; };
            write(to + byte, out_->or_zeros(byte < bytes, load).front());
        });
    }
    void commit_copies() override {}
    void await_copies(int /*pending*/) override {}
    void publish() override {}

    // A signal is the number of its phase, and then the bytes that it still expects.
    void open_signal(Term signal) override {
        for (const int word : {0, 4}) write(signal + word, out_->number(0));
    }
    void close_signal(Term signal) override { require(term(read(Type::i32, signal + 4)).is(0)); }
    void expect(Term signal, Term bytes) override {
        const Term pending = term(read(Type::i32, signal + 4)) + bytes;
        write(signal + 4, pending);
        out_->when(pending.is(0), [&] { write(signal, term(read(Type::i32, signal)) + 1); });
    }
    void await_signal(Term signal, Term parity) override {
        require(((term(read(Type::i32, signal)) & 1) ^ parity).is(1));
    }

    void load_box(const TensorMap& map, const Coordinates& at, Term to, Term signal) override {
        const Type type = bits_of_size(map.element_bytes);
        for_each_in_box(map, at, to, 1, [&](Term byte, Term is_inside, Term global) {
            const auto load = [&] { return Values{access(Op::load, type, map.buffer, global)}; };
            write(byte, out_->or_zeros(is_inside, load).front());
        });
        expect(signal, out_->number(-map.span * map.box_lines));
    }

    void store_box(const TensorMap& map, const Coordinates& at, Term from) override {
        const Type type = bits_of_size(map.element_bytes);
        require((at[0] | at[1]).with(Op::shift_right, 31).is(0));
        for_each_in_box(map, at, from, 16 / map.element_bytes, [&](Term byte, Term is_inside, Term global) {
            out_->when(is_inside, [&] { access(Op::store, type, map.buffer, global, read(type, byte)); });
        });
    }
    void await_stores(bool /*until_arrival*/) override {}

private:
    Term term(Value value) const { return out_->term(value); }
    Value from_lane(Value value, Term lane) const {
        return out_->emit(Op::shuffle, out_->type_of(value), {value, lane});
    }

    Value access(Op op, Type type, std::uint32_t buffer, Term byte, Value value = jit::no_value) const {
        return out_->access(op, type, {buffer, static_cast<std::uint32_t>(size_of(type)), 1}, {byte, value});
    }
    Value read(Type type, Term byte) const { return access(Op::load, type, arena_, byte); }
    void write(Term byte, Value value) const { access(Op::store, out_->type_of(value), arena_, byte, value); }

    /// `check` reports the stray write that a breach leads to.
    void require(Term holds) const {
        out_->when(holds.negated(), [&] { write(out_->number(-16), out_->number(0)); });
    }

    Value widen(Factors factors, Value number) const {
        return out_->widen(number, {.is_bfloat16 = factors == Factors::bfloat16});
    }

    Values unpack(Factors factors, Value word) const {
        const Type type = element_type(factors);
        if (size_of(type) >= 4) return {reinterpret(*out_, type, word)};
        Values numbers;
        for (int bits = 0; bits < 32; bits += 8 * size_of(type))
            numbers.push_back(widen(factors, term(word).with(Op::shift_right, bits).as(type)));
        return numbers;
    }

    /// The hardware swizzles by the bits of the address itself.
    static Term swizzled(Term byte, int span) { return byte ^ ((byte / 128 % (span / 16)) * 16); }

    Value element(Factors factors, const SharedMatrix& matrix, Term outer, Term inner) const {
        const Type type = element_type(factors);
        const Term along = (matrix.is_inner_major ? inner : outer) * size_of(type);
        const Term line = matrix.is_inner_major ? outer : inner;
        const Term byte = matrix.start + matrix.further + (line * matrix.span) + (along % matrix.span) +
                          (along / matrix.span * matrix.panel_bytes);
        return widen(factors, read(type, swizzled(byte, matrix.span)));
    }

    Value left_of(Factors factors, const GroupStep& step, int row, Term inner) const {
        if (!step.left_registers) return element(factors, step.left, (warp_ * 16) + row_ + (8 * row), inner);
        const Term word = (inner < 8).choose(term((*step.left_registers)[row]), term((*step.left_registers)[2 + row]));
        const Values pair = unpack(factors, from_lane(word, (row_ * 4) + (inner % 8 / 2)));
        return out_->select((inner % 2).is(0), pair[0], pair[1]);
    }

    /// It heeds the end of a line only between pieces of so many elements.
    void for_each_in_box(const TensorMap& map, const Coordinates& at, Term first, int piece,
                         const std::function<void(Term, Term, Term)>& visit) {
        used.insert("box");
        const int width = map.span / map.element_bytes;
        require((first % (8 * map.span)).is(0) & ((at[0] * map.element_bytes) & 15).is(0) & (at[2] < 0).negated());
        out_->repeat(out_->number(0), width * map.box_lines, 1, [&](Term k) {
            const Term along = (at[0] + (k % width)).as(Type::i64), line = (at[1] + (k / width)).as(Type::i64);
            const auto is_below = [&](Term index, const jit::Instruction& extent) {
                return index.as(Type::u64) < term(out_->append(extent)).as(Type::u64);
            };
            const Term offset = ((line * term(out_->append(map.stride))) + along) * map.element_bytes;
            visit(swizzled(first + (k * map.element_bytes), map.span),
                  is_below(along & -piece, map.width) & is_below(line, map.lines), offset + (at[2].as(Type::i64) * 16));
        });
    }

    jit::tiles::Emitter* out_ = nullptr;
    std::uint32_t arena_ = 0;
    Term row_, share_, warp_;
};

} // namespace

std::set<std::string> launch_on_model(int capability, std::size_t schedule, const Grid& grid,
                                      const std::function<void()>& body, Math math) {
    using namespace detail;
    const Domain domain = domain_of(grid);
    dsl::Recorder recorder;
    trace_body(recorder, domain, dsl::Recorder::Captures::allowed, Body(body), here());
    std::vector<const Strided*> arrays;
    std::vector<std::uint32_t> written;
    for (const bool is_written : dsl::written_arrays(recorder.tape)) {
        if (is_written) written.push_back(arrays.size());
        arrays.push_back(&recorder.arrays[arrays.size()]);
    }
    const Device device("check");
    const Array<std::uint32_t> reports(jit::report_layout::header_words + jit::report_layout::failure_words, device);
    device.wait();
    backends::Driver& driver = driver_of(device_of(*Inside::of(reports).allocation));

    FactFinder finder;
    dsl::Built built = dsl::build(recorder.tape, std::vector<bool>(recorder.tape.numbers.size()),
                                  finder.find(domain, count_items(domain, ""), driver, arrays, written, false),
                                  {.name = "", .math = math});
    jit::Kernel& kernel = built.kernel;
    jit::lower(kernel, built.source, {.checked = jit::Checked::none});
    jit::optimize(kernel);
    const std::vector schedules = tile_schedules(kernel, capability, schedule == 0);
    Model model;
    expand_tiles(kernel, capability, schedules[schedule % schedules.size()], model);

    std::vector<std::uint64_t> parameters;
    parameters.reserve(kernel.parameters.size());
    for (const jit::Parameter& parameter : kernel.parameters)
        parameters.push_back(Arguments{domain, arrays, {}}[built.bindings[parameter.source]]);
    std::vector<backends::Pointer> buffers;
    for (const jit::Buffer& buffer : kernel.buffers) {
        const bool is_array = buffer.space == jit::Space::global && !buffer.internal;
        buffers.push_back(pointer_of(is_array ? *arrays[buffer.source - 1] : Inside::of(reports)));
    }
    const auto program = driver.load(backends::compiler_of(driver).compile(kernel));
    const auto stream = driver.make_stream();
    stream->launch({program.get(), domain.size, parameters, buffers, &built.source});
    stream->finish();
    return model.used;
}

} // namespace lambent::test
