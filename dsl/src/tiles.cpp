// Tiles inside a kernel.

#include "dsl/src/recorder.hpp"
#include "jit/src/tile_forms.hpp"

#include <lambent/detail/tiles.hpp>
#include <lambent/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace lambent::detail {

using dsl::Frame;
using dsl::Kind;
using dsl::Recorder;
using dsl::StepId;
using jit::TileForm;

namespace {

std::string describe(TileShape shape) { return fmt::format("{} x {}", shape.rows.value, shape.columns.value); }

jit::TileExtents extents_of(TileShape shape) {
    return {static_cast<int>(shape.rows.value), static_cast<int>(shape.columns.value)};
}

Recorder& tile_recorder(std::string_view what) {
    Recorder& recorder = Recorder::current(what);
    recorder.require_grid(what);
    if (recorder.is_within_elements()) {
        recorder.fail(fmt::format("{} cannot be used inside the function that transform applies to each element; give "
                                  "the tile to transform as another operand",
                                  what));
    }
    return recorder;
}

Recorder& tile_recorder(std::string_view what, Location location) {
    locate(location);
    return tile_recorder(what);
}

/// A variable is read where it is named, so each operand of an intrinsic is one that holds its value in its own type.
StepId value_of(Recorder& recorder, Scalar type, Operand value) { return recorder.copy(type, recorder.resolve(value)); }

StepId record(Recorder& recorder, Kind kind, Op op, Scalar type, std::array<StepId, 4> operands, TileForm form) {
    ++recorder.effects;
    return recorder.add({.kind = kind, .op = op, .type = type, .operands = operands, .immediate = form.immediate()});
}

StepId access(Recorder& recorder, Op op, const ViewData& given, Scalar type, TileOrigin origin, TileShape shape,
              StepId value) {
    const ViewData view = index_view(given, nullptr, 0, recorder.tape.sites[recorder.site]);
    if (dsl::space_of(recorder[view.source]) == jit::Space::local)
        recorder.fail("a tile belongs to a whole block, so it cannot be loaded from or stored to local() memory");
    const auto axis = [&](int number, Operand first) {
        return record(recorder, Kind::intrinsic, Op::tile_axis, dsl::index_scalar,
                      {value_of(recorder, dsl::index_scalar, first), view.shape[number], view.strides[number]}, {});
    };
    const StepId rows = axis(0, origin.row), columns = axis(1, origin.column);
    const StepId first = address(view, type, 0, jit::size_of(type.type)).step;
    return record(recorder, Kind::tile_access, op, type, {first, rows, columns, value}, {extents_of(shape)});
}

} // namespace

TileShape require_tile(TileShape shape, const char* what, Location location) {
    const Recorder& recorder = tile_recorder(what, location);
    if (shape.rows < 1 || shape.columns < 1)
        recorder.fail(fmt::format("{} needs extents of 1 or more, and got {}", what, describe(shape)));
    if (shape.rows > jit::longest_tile_axis || shape.columns > jit::longest_tile_axis) {
        throw LaunchError(fmt::format("at {}: a tile of {} is too large: an axis has at most {} elements",
                                      dsl::describe(location), describe(shape), jit::longest_tile_axis));
    }
    return shape;
}

TileShape common_shape(const TileShape* shapes, std::size_t count) {
    const Recorder& recorder = tile_recorder("a Tile");
    TileShape common{1, 1};
    for (const TileShape shape : std::span(shapes, count)) {
        const auto fits = [](Size a, Size b) { return a == b || a == 1 || b == 1; };
        if (!fits(common.rows, shape.rows) || !fits(common.columns, shape.columns)) {
            recorder.fail(fmt::format("tiles of {} and {} do not broadcast together: along each axis they need one "
                                      "extent, or 1",
                                      describe(common), describe(shape)));
        }
        common = {std::max(common.rows.value, shape.rows.value), std::max(common.columns.value, shape.columns.value)};
    }
    return common;
}

int tile_axis_of(std::int64_t axis) {
    if (axis < -2 || axis > 1) Recorder::current().fail(fmt::format("a tile has the axes 0 and 1, and not {}", axis));
    return static_cast<int>(axis & 1);
}

Place record_tile_load(const ViewData& view, Scalar type, TileOrigin origin, TileShape shape, Location location) {
    require_tile(shape, "load_tile()", location);
    Recorder& recorder = Recorder::current();
    return recorder.place(access(recorder, Op::tile_load, view, type, origin, shape, 0));
}

void record_tile_store(const ViewData& view, Scalar type, TileOrigin origin, TileData tile, Location location) {
    Recorder& recorder = tile_recorder("store_tile()", location);
    if (recorder.write_floor != 0) recorder.fail("the right side of && or || stores a tile. Use $if");
    access(recorder, Op::tile_store, view, type, origin, tile.shape, value_of(recorder, type, tile.element));
}

void record_tile_assignment(TileData target, TileData value) {
    const auto fits = [](Size own, Size given) { return given == own || given == 1; };
    const Recorder& recorder = tile_recorder("a Tile");
    if (!fits(target.shape.rows, value.shape.rows) || !fits(target.shape.columns, value.shape.columns)) {
        recorder.fail(fmt::format("a tile keeps its shape, so one of {} cannot be assigned to one of {}",
                                  describe(value.shape), describe(target.shape)));
    }
    assign(std::bit_cast<Place>(target.element.bits), value.element);
}

void record_tile_product(TileData c, TileData a, TileData b, Location location) {
    Recorder& recorder = tile_recorder("mma()", location);
    if (a.shape.columns != b.shape.rows || c.shape.rows != a.shape.rows || c.shape.columns != b.shape.columns) {
        recorder.fail(fmt::format("mma(c, a, b) needs tiles of m x n, m x k and k x n, and got {}, {} and {}",
                                  describe(c.shape), describe(a.shape), describe(b.shape)));
    }
    const auto held = [&](Operand element) { return value_of(recorder, element.type, element); };
    const TileForm form{.extents = extents_of(c.shape),
                        .depth = extents_of(a.shape)[1],
                        .is_bfloat16 = a.element.type.format == Format::bfloat16};
    const StepId sum = record(recorder, Kind::intrinsic, Op::tile_product, c.element.type,
                              {held(c.element), held(a.element), held(b.element)}, form);
    assign(std::bit_cast<Place>(c.element.bits),
           {std::bit_cast<std::uint64_t>(recorder.place(sum)), c.element.type, Origin::place});
}

Place record_tile_index(TileShape shape, std::int64_t axis, Location location) {
    Recorder& recorder = tile_recorder("tile_index()", location);
    TileForm form{.extents = extents_of(shape), .axis = tile_axis_of(axis)};
    form.extents[1 - form.axis] = 1;
    return recorder.place(record(recorder, Kind::intrinsic, Op::tile_index, dsl::int_scalar, {}, form));
}

Place record_tile_transpose(TileData tile, Location location) {
    Recorder& recorder = tile_recorder("transposed()", location);
    const Scalar type = tile.element.type;
    return recorder.place(record(recorder, Kind::intrinsic, Op::tile_transpose, type,
                                 {value_of(recorder, type, tile.element)},
                                 {extents_of({tile.shape.columns, tile.shape.rows})}));
}

Place record_tile_fold(TileFold fold, Scalar type, TileData tile, std::int64_t axis, Location location) {
    Recorder& recorder = tile_recorder("a reduction of a tile", location);
    const Scalar wide = type.format != Format::plain  ? Scalar{Type::f32}
                        : jit::size_of(type.type) < 4 ? dsl::int_scalar
                                                      : type;
    const TileForm form{
        .extents = extents_of(tile.shape), .axis = tile_axis_of(axis), .fold = static_cast<jit::Fold>(fold)};
    const StepId result =
        record(recorder, Kind::intrinsic, Op::tile_reduce, wide, {value_of(recorder, wide, tile.element)}, form);
    return recorder.place(recorder.copy(type, result));
}

ElementScope::ElementScope(Place result)
    : result_(result), site_(Recorder::current().site), depth_(Recorder::current().frames.size()) {
    Recorder& recorder = Recorder::current();
    Frame& frame = recorder.open(Op::begin_block, Frame::Role::elements);
    frame.outer_floor = std::exchange(recorder.write_floor, frame.begin);
}

// It is still open only if an exception passes.
ElementScope::~ElementScope() {
    Recorder* recorder = Recorder::current_or_null();
    if (recorder == nullptr || recorder->frames.size() <= depth_) return;
    recorder->fail_later("an exception leaves the function that transform applies to each element", site_);
    while (recorder->frames.size() > depth_) recorder->drop();
}

void ElementScope::close(Operand value) {
    Recorder& recorder = Recorder::current();
    recorder.write_floor = recorder.frames.back().outer_floor;
    assign(result_, value);
    recorder.close();
    recorder.site = site_;
}

} // namespace lambent::detail
