// Views inside a kernel.
//
// A view's offset is a chain through operand 0 of subscripts, sums and products. Lowering finds the subscripts that an
// access has to check by following that chain.

#include "dsl/src/recorder.hpp"
#include "jit/src/evaluate.hpp"
#include "support/src/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace lambent::dsl {

detail::ViewData add_array(Recorder& recorder, const detail::Strided& array) {
    const auto rank = static_cast<StepId>(array.layout.rank);
    detail::ViewData view{.trace = recorder.place(0).trace,
                          .unit = static_cast<std::uint32_t>(array.layout.element_bytes),
                          .rank = array.layout.rank};
    view.source = recorder.add_outermost(
        {.kind = Kind::array, .operands = {rank, view.unit}, .immediate = recorder.tape.array_count++});
    for (StepId axis = 0; axis < rank; ++axis) {
        Step step{.kind = Kind::extent, .type = index_scalar, .operands = {view.source}, .immediate = axis};
        view.shape[axis] = recorder.add_outermost(step);
        step.kind = Kind::stride;
        view.strides[axis] = recorder.add_outermost(step);
    }
    recorder.arrays.push_back(array);
    recorder.array_views.push_back(view);
    return view;
}

} // namespace lambent::dsl

namespace lambent::detail {

using dsl::index_scalar;
using dsl::Kind;
using dsl::Recorder;
using dsl::StepId;
using jit::Space;

namespace {

/// A 64-bit integer of a view's geometry, or a condition as 0 or 1. Constants fold, so that the views of shared and
/// local arrays are checked while they are traced.
struct Term {
    StepId step;

    bool is_constant() const { return Recorder::current()[step].kind == Kind::constant; }
    std::uint64_t bits() const { return Recorder::current()[step].immediate; }
};

Term fixed_term(std::int64_t value) {
    if (value == 0 || value == 1) return {static_cast<StepId>(value)};
    return {Recorder::current().constant(index_scalar, static_cast<std::uint64_t>(value))};
}

Term apply(Op op, Term a, Term b) {
    const bool is_logic = op == Op::bit_and || op == Op::bit_or;
    if (!a.is_constant() || !b.is_constant()) {
        return {Recorder::current().compute(op, is_logic ? dsl::bool_scalar : index_scalar, a.step, b.step)};
    }
    const Type result = jit::info(op).typing == jit::Typing::compare ? Type::boolean : Type::i64;
    return fixed_term(static_cast<std::int64_t>(jit::evaluator(op, result, Type::i64)(a.bits(), b.bits(), 0)));
}

Term operator+(Term a, Term b) { return b.step == dsl::zero_step ? a : apply(Op::add, a, b); }
Term operator-(Term a, Term b) { return apply(Op::subtract, a, b); }
Term operator*(Term a, Term b) {
    return b.step == dsl::one_step || a.step == dsl::zero_step ? a : apply(Op::multiply, a, b);
}
Term operator/(Term a, Term b) { return apply(Op::divide, a, b); }
Term operator%(Term a, Term b) { return apply(Op::modulo, a, b); }
Term operator&(Term a, Term b) { return apply(Op::bit_and, a, b); }
Term operator|(Term a, Term b) { return apply(Op::bit_or, a, b); }
Term equal(Term a, Term b) { return apply(Op::equal, a, b); }
Term less(Term a, Term b) { return apply(Op::less, a, b); }
Term at_most(Term a, Term b) { return apply(Op::less_equal, a, b); }

Term choose(Term condition, Term a, Term b) {
    if (a.step == b.step) return a;
    if (condition.is_constant()) return condition.bits() != 0 ? a : b;
    return {Recorder::current().compute(Op::select, index_scalar, condition.step, a.step, b.step)};
}

constexpr Term zero{dsl::zero_step};
constexpr Term one{dsl::one_step};

/// The value that an operand has now.
Term term_of(Operand operand) {
    Recorder& recorder = Recorder::current();
    return {recorder.copy(index_scalar, recorder.resolve(operand))};
}

void require(Term condition, std::string_view text, Term a = zero, Term b = zero) {
    Recorder& recorder = Recorder::current();
    if (!condition.is_constant())
        recorder.require(condition.step, text, {a.step, b.step});
    else if (condition.bits() == 0) {
        recorder.fail(
            fmt::format(fmt::runtime(text), static_cast<std::int64_t>(a.bits()), static_cast<std::int64_t>(b.bits())));
    }
}

Recorder& recorder_of(const ViewData& view) {
    Recorder& recorder = Recorder::current();
    if (!recorder.is_open(view.trace, view.block)) {
        recorder.fail(
            recorder.is_ours(view.trace)
                ? "a View is used after its block has ended; to choose between views, use select"
                : "this View belongs to another kernel; pass the Array, and make the View inside each kernel");
    }
    return recorder;
}

Recorder& recorder_of(const ViewData& view, Location location) {
    locate(location);
    return recorder_of(view);
}

Term size_of(const ViewData& view) {
    Term size{view.shape[0]};
    for (int axis = 1; axis < view.rank; ++axis) size = size * Term{view.shape[axis]};
    return size;
}

/// The same elements, with the offset and strides counted in a divisor of the view's unit.
ViewData in_unit(ViewData view, std::uint32_t unit) {
    if (unit == view.unit) return view;
    Recorder::current().tape.has_fine_units = true;
    const Term factor = fixed_term(view.unit / unit);
    view.offset = (Term{view.offset} * factor).step;
    for (int axis = 0; axis < view.rank; ++axis) view.strides[axis] = (Term{view.strides[axis]} * factor).step;
    view.unit = unit;
    return view;
}

Term misalignment_of(Recorder& recorder, StepId source) {
    switch (recorder[source].kind) {
    case Kind::array:
        return {recorder.add_outermost({.kind = Kind::misalignment, .type = index_scalar, .operands = {source}})};
    case Kind::choice: return {recorder[source].operands[3]};
    default: return zero;
    }
}

/// Empties a view if a subscript that led to it is out of range, for where the chain of its offset is about to be cut.
ViewData settle_subscripts(const Recorder& recorder, ViewData view) {
    for (dsl::Step step = recorder[view.offset]; step.kind == Kind::compute && step.op != Op::select;
         step = recorder[step.operands[0]]) {
        if (step.op != Op::subscript) continue;
        const Term index{step.operands[1]};
        view.shape[0] = choose(at_most(zero, index) & less(index, {step.operands[3]}), {view.shape[0]}, zero).step;
    }
    return view;
}

ViewData dense_view(Recorder& recorder, StepId source, std::span<const Size> extents, std::size_t element_bytes) {
    ViewData view{.trace = recorder.place(0).trace,
                  .block = recorder.block,
                  .source = source,
                  .unit = static_cast<std::uint32_t>(element_bytes),
                  .rank = static_cast<int>(extents.size())};
    Term stride = one;
    for (std::size_t axis = extents.size(); axis-- > 0;) {
        view.shape[axis] = fixed_term(extents[axis]).step;
        view.strides[axis] = stride.step;
        stride = stride * Term{view.shape[axis]};
    }
    return view;
}

/// A negative one counts from the end. It is a new variable, because a row outlives the call that makes it, and its
/// subscript may be looked at again after the user's variable has changed.
Term row_index(Operand given, Term length) {
    const Term index = term_of(given);
    const Recorder& recorder = Recorder::current();
    if (!jit::is_signed(given.type.type) || recorder.library_depth > 0) return index;
    const Term from_end = index + length;
    return choose(less(index, zero) & at_most(zero, from_end), from_end, index);
}

/// The extents that a reshape asks for, with a host -1 replaced by what remains of `size`.
std::array<Term, max_rank> new_extents(std::span<const Operand> given, Term size) {
    std::array<Term, max_rank> extents{};
    Term others = one;
    Term* inferred = nullptr;
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
        const bool is_host = given[axis].origin != Origin::place;
        const std::int64_t value = jit::integer_value(given[axis].type.type, given[axis].bits);
        if (is_host && value == -1 && inferred == nullptr) {
            inferred = &extents[axis];
            continue;
        }
        // The size of a shared or local array is compiled in, so its new extents may as well be.
        extents[axis] = is_host && size.is_constant() ? fixed_term(value) : term_of(given[axis]);
        others = extents[axis] * others;
    }
    if (inferred != nullptr) *inferred = size / others;
    return extents;
}

constexpr std::uint16_t space_bits(Space space) { return static_cast<std::uint16_t>(space); }

} // namespace

ViewData view_of_array(const Strided& array, Location location) {
    Recorder* recorder = Recorder::current_or_null();
    if (recorder == nullptr)
        Recorder::current(fmt::format("at {}: a[i], m(i, j) or a View of an Array", dsl::describe(location)));
    recorder->locate(location);
    if (recorder->captures() != Recorder::Captures::allowed) {
        recorder->fail(
            "a Kernel is not traced at every call, so it cannot use an Array that is not one of its arguments; "
            "add a View parameter for it, or use launch()");
    }
    for (std::size_t known = 0; known < recorder->arrays.size(); ++known) {
        const Strided& other = recorder->arrays[known];
        if (other.allocation == array.allocation && other.layout == array.layout)
            return copy_view(recorder->array_views[known]);
    }
    return copy_view(dsl::add_array(*recorder, array));
}

ViewData view_of_scratch(Scratch kind, const Size* extents, int rank, std::size_t element_bytes, std::size_t alignment,
                         Location location) {
    const std::string_view name = kind == Scratch::shared ? "shared()" : "local()";
    Recorder& recorder = Recorder::current(name);
    recorder.locate(location);
    if (kind == Scratch::shared) recorder.require_grid(name);
    // Far past any device's limit, but small enough that the sizes of all a kernel's arrays can be summed.
    constexpr std::int64_t most = std::int64_t{1} << 41;
    auto bytes = static_cast<std::int64_t>(element_bytes);
    for (const Size extent : std::span(extents, rank)) {
        if (extent < 0) recorder.fail(fmt::format("{} needs extents of 0 or more, and got {}", name, extent.value));
        bytes = extent > 0 && bytes > most / extent ? most : bytes * extent;
    }
    ++recorder.effects;
    const StepId source = recorder.add({.kind = Kind::scratch,
                                        .space = space_bits(kind == Scratch::shared ? Space::shared : Space::local),
                                        .operands = {kind == Scratch::local ? 1U : 0U, static_cast<StepId>(alignment)},
                                        .immediate = static_cast<std::uint64_t>(bytes)});
    return dense_view(recorder, source, {extents, static_cast<std::size_t>(rank)}, element_bytes);
}

ViewData view_of_table(const void* elements, std::size_t count, std::size_t element_bytes, const char* kept,
                       Location location) {
    Recorder& recorder = Recorder::current("constant()");
    recorder.locate(location);
    dsl::Tape& tape = recorder.tape;
    std::string_view bytes(static_cast<const char*>(elements), count * element_bytes);
    constexpr std::size_t most = std::size_t{1} << 20;
    if (bytes.size() > most) {
        recorder.fail(fmt::format("constant() takes at most {} bytes, and got {}; put a larger table in an Array", most,
                                  bytes.size()));
    }
    note_host_read(elements, bytes.size());
    // Padding holds whatever was on the stack, which would make the same table seem to change.
    std::string cleared(kept != nullptr ? bytes.size() : 0, 0);
    for (std::size_t k = 0; k < cleared.size(); ++k) cleared[k] = kept[k % element_bytes] != 0 ? bytes[k] : '\0';
    if (kept != nullptr) bytes = cleared;
    const std::uint64_t hash = dsl::hash_bytes(bytes);
    auto table = std::ranges::find_if(tape.tables, [&](const dsl::Table& known) {
        return known.hash == hash && known.size == bytes.size() && known.elements == elements;
    });
    if (table == tape.tables.end()) {
        const StepId step = recorder.add_outermost({.kind = Kind::table,
                                                    .space = space_bits(Space::constant),
                                                    .operands = {static_cast<StepId>(bytes.size())},
                                                    .immediate = tape.tables.size()});
        dsl::Table added{
            .elements = elements, .hash = hash, .first = tape.table_bytes.size(), .size = bytes.size(), .step = step};
        if (recorder.fixes_numbers()) {
            recorder.add_outermost({.immediate = hash});
        } else {
            added.number = tape.numbers.size();
            tape.numbers.push_back({hash, step, Origin::named});
        }
        tape.table_bytes += bytes;
        table = tape.tables.insert(table, added);
    }
    const Size extent = count;
    return dense_view(recorder, table->step, {&extent, 1}, element_bytes);
}

ViewData copy_view(const ViewData& view) noexcept {
    ViewData copy = view;
    const Recorder* recorder = Recorder::current_or_null();
    if (recorder != nullptr && recorder->is_open(view.trace, view.block)) copy.block = recorder->block;
    return copy;
}

void assign_view(ViewData& target, const ViewData& view, Location location) {
    const Recorder& recorder = recorder_of(view, location);
    if (target.trace != 0 && recorder_of(target).block != target.block) {
        recorder.fail("a View is assigned in a block deeper than its declaration, but which elements it names is "
                      "settled while tracing. To choose on the device, use select(condition, a, b)");
    }
    target = copy_view(view);
}

ViewData select_view(Operand condition, const ViewData& a, const ViewData& b, Location location) {
    recorder_of(a, location);
    Recorder& recorder = recorder_of(b);
    const Space space = dsl::space_of(recorder[a.source]);
    if (const Space other = dsl::space_of(recorder[b.source]); other != space) {
        constexpr std::array names{"global", "shared", "local", "constant"};
        recorder.fail(fmt::format("select needs two views of one address space, and got {} and {} memory",
                                  names[space_bits(space)], names[space_bits(other)]));
    }
    const Term which{recorder.copy(dsl::bool_scalar, recorder.resolve(condition))};
    const std::uint32_t unit = std::gcd(a.unit, b.unit);
    ViewData first = in_unit(settle_subscripts(recorder, a), unit);
    const ViewData second = in_unit(settle_subscripts(recorder, b), unit);
    const auto merge = [&](StepId& into, StepId other) { into = choose(which, {into}, {other}).step; };
    merge(first.offset, second.offset);
    for (int axis = 0; axis < first.rank; ++axis) {
        merge(first.shape[axis], second.shape[axis]);
        merge(first.strides[axis], second.strides[axis]);
    }
    if (a.source != b.source) {
        const auto selector = [&](StepId source) {
            if (recorder[source].kind == Kind::choice) return Term{recorder[source].operands[0]};
            return Term{recorder.add(
                {.kind = Kind::constant, .type = index_scalar, .mark = dsl::Mark::selector, .immediate = source})};
        };
        const std::array selectors{selector(a.source), selector(b.source)};
        const std::array misalignments{misalignment_of(recorder, a.source), misalignment_of(recorder, b.source)};
        first.source = recorder.add({.kind = Kind::choice,
                                     .space = space_bits(space),
                                     .operands = {choose(which, selectors[0], selectors[1]).step, a.source, b.source,
                                                  choose(which, misalignments[0], misalignments[1]).step}});
    }
    return copy_view(first);
}

ViewData index_view(const ViewData& view, const Operand* indices, int count, Location location) {
    Recorder& recorder = recorder_of(view, location);
    ViewData result = view;
    result.block = recorder.block;
    result.rank -= count;
    for (int axis = 0; axis < count; ++axis) {
        const StepId index =
            result.rank > 0 ? row_index(indices[axis], {view.shape[axis]}).step : recorder.resolve(indices[axis]);
        result.offset = recorder.add({.kind = Kind::compute,
                                      .op = Op::subscript,
                                      .type = index_scalar,
                                      .operands = {result.offset, index, view.strides[axis], view.shape[axis]},
                                      .immediate = recorder.library_depth > 0 ? jit::own_subscript : 0});
    }
    std::copy_n(view.shape.begin() + count, result.rank, result.shape.begin());
    std::copy_n(view.strides.begin() + count, result.rank, result.strides.begin());
    return result;
}

ViewData slice_view(const ViewData& view, const TracedSlice* slices, Location location) {
    const Recorder& recorder = recorder_of(view, location);
    ViewData result = copy_view(view);
    for (int axis = 0; axis < max_rank; ++axis) {
        const TracedSlice& slice = slices[axis];
        if (!slice.begin.given && !slice.end.given && !slice.step.given) continue;
        if (axis >= view.rank)
            recorder.fail(fmt::format("slice got {} slices for a view with {} axes", axis + 1, view.rank));

        const Term length{view.shape[axis]};
        Term step = one;
        Term descends = zero;
        if (slice.step.given) {
            const Operand& given = slice.step.value;
            step = term_of(given);
            const Term sign =
                given.origin == Origin::place
                    ? step
                    : fixed_term(std::clamp<std::int64_t>(jit::integer_value(given.type.type, given.bits), -1, 1));
            require(apply(Op::not_equal, sign, zero), "the step of a slice cannot be 0");
            descends = less(sign, zero);
        }
        const Term lowest = choose(descends, fixed_term(-1), zero);
        const Term highest = length + lowest;
        const auto bound = [&](const TracedBound& given, Term ascending, Term descending) {
            if (!given.given) return choose(descends, descending, ascending);
            const Term value = term_of(given.value);
            const Term counted = choose(less(value, zero), value + length, value);
            return apply(Op::min, apply(Op::max, counted, lowest), highest);
        };
        const Term begin = bound(slice.begin, lowest, highest);
        const Term end = bound(slice.end, highest, lowest);
        Term count = end - begin;
        if (slice.step.given) {
            const Term direction = choose(descends, fixed_term(-1), one);
            const Term steps = (count - direction) / step;
            count = choose(less(zero, count * direction), steps + one, zero);
        } else {
            count = apply(Op::max, count, zero);
        }
        const Term stride{view.strides[axis]};
        result.offset = (Term{result.offset} + (begin * stride)).step;
        result.shape[axis] = count.step;
        result.strides[axis] = (stride * step).step;
    }
    return result;
}

ViewData view_from(const ViewData& view, Operand offset, Location location) {
    recorder_of(view, location);
    ViewData result = copy_view(view);
    const Term first = term_of(offset);
    const Term length{view.shape[0]};
    const Term inside = at_most(zero, first) & at_most(first, length);
    result.offset = (Term{view.offset} + (first * Term{view.strides[0]})).step;
    result.shape[0] = choose(inside, length - first, zero).step;
    return result;
}

ViewData reshape_view(const ViewData& view, const Operand* extents, int rank, Location location) {
    recorder_of(view, location);
    const Term size = size_of(view);
    const Term spacing{view.strides[view.rank - 1]};
    Term even = one;
    Term expected = spacing;
    for (int axis = view.rank - 1; axis > 0; --axis) {
        expected = expected * Term{view.shape[axis]};
        const Term alone = equal({view.shape[axis - 1]}, one);
        even = even & (alone | equal({view.strides[axis - 1]}, expected));
    }
    if (view.rank > 1) require(even | equal(size, zero), "reshape needs a view with no gaps between its rows");

    ViewData result = copy_view(view);
    result.rank = rank;
    Term new_size = one;
    Term valid = one;
    const std::array shape = new_extents({extents, static_cast<std::size_t>(rank)}, size);
    for (int axis = rank; axis-- > 0;) {
        const Term extent = shape[axis];
        result.shape[axis] = extent.step;
        result.strides[axis] = (spacing * new_size).step;
        new_size = extent * new_size;
        valid = valid & at_most(zero, extent);
    }
    require(valid & equal(size, new_size), "reshape cannot make a view of {} elements into one of {}", size, new_size);
    return result;
}

ViewData transpose_view(const ViewData& view) {
    recorder_of(view);
    ViewData result = copy_view(view);
    std::reverse(result.shape.begin(), result.shape.begin() + view.rank);
    std::reverse(result.strides.begin(), result.strides.begin() + view.rank);
    return result;
}

ViewData permute_view(const ViewData& view, const std::int64_t* axes, Location location) {
    const Recorder& recorder = recorder_of(view, location);
    const std::span given(axes, view.rank);
    if (const auto problem = support::axes_problem(given, view.rank)) recorder.fail("permuted() " + *problem);
    ViewData result = copy_view(view);
    for (int axis = 0; axis < view.rank; ++axis) {
        result.shape[axis] = view.shape[(axes[axis] + view.rank) % view.rank];
        result.strides[axis] = view.strides[(axes[axis] + view.rank) % view.rank];
    }
    return result;
}

ViewData reinterpret_view(const ViewData& view, std::size_t old_bytes, std::size_t old_alignment, std::size_t new_bytes,
                          std::size_t new_alignment, Location location) {
    Recorder& recorder = recorder_of(view, location);
    ViewData result = in_unit(copy_view(view), std::gcd(view.unit, static_cast<std::uint32_t>(new_bytes)));
    const auto sized = [](std::size_t bytes) { return fixed_term(static_cast<std::int64_t>(bytes)); };
    const Term unit = sized(result.unit);
    const int last = view.rank - 1;
    if (new_bytes != old_bytes) {
        const Term length{view.shape[last]};
        const Term bytes = length * sized(old_bytes);
        const Term dense = equal(Term{result.strides[last]} * unit, sized(old_bytes));
        require(dense | at_most(length, one), "as() to a type of another size needs a last axis with no gaps");
        const Term element = sized(new_bytes);
        require(equal(bytes % element, zero), "as() cannot divide a last axis of {} bytes into elements of {}", bytes,
                element);
        result.shape[last] = (bytes / element).step;
        result.strides[last] = sized(new_bytes / result.unit).step;
    }
    const std::size_t needed = std::min<std::size_t>(new_alignment, dsl::full_alignment);
    if (needed > old_alignment) {
        const Term alignment = sized(needed);
        const Term start = misalignment_of(recorder, view.source);
        Term aligned = equal((start + (Term{result.offset} * unit)) % alignment, zero);
        for (int axis = 0; axis < view.rank; ++axis) {
            const Term alone = at_most({result.shape[axis]}, one);
            aligned = aligned & (alone | equal(Term{result.strides[axis]} * unit % alignment, zero));
        }
        require(aligned, "as() needs every element to be aligned to {} bytes", alignment);
    }
    return result;
}

Place view_shape(const ViewData& view, int axis) {
    Recorder& recorder = recorder_of(view);
    if (axis < -view.rank || axis >= view.rank)
        recorder.fail(fmt::format("shape({}) of a view with {} axes", axis, view.rank));
    return recorder.place(recorder.copy(index_scalar, view.shape[(axis + view.rank) % view.rank]));
}

Place view_size(const ViewData& view) {
    Recorder& recorder = recorder_of(view);
    return recorder.place(recorder.copy(index_scalar, size_of(view).step));
}

Place address(const ViewData& element, Scalar type, std::size_t offset, std::size_t element_alignment) {
    Recorder& recorder = Recorder::current();
    const auto alignment = static_cast<StepId>(std::gcd(std::gcd(element_alignment, offset), dsl::full_alignment));
    if (alignment < static_cast<StepId>(jit::size_of(type.type))) {
        recorder.fail("a member of this struct is not aligned to its size; a kernel cannot use a packed struct");
    }
    return recorder.place(recorder.add({.kind = Kind::address,
                                        .type = type,
                                        .operands = {element.source, element.offset, element.unit, alignment},
                                        .immediate = offset}));
}

} // namespace lambent::detail
