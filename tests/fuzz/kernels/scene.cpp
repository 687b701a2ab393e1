// The launch and the arrays of a random program.

#include "scene.hpp"

#include <algorithm>

namespace fuzz {
namespace {

using Style = Window::Style;

Expression coordinate(Coordinate which, int axis) {
    const bool wide = which == Coordinate::item || which == Coordinate::global_idx;
    return {
        .kind = Expression::Kind::coordinate, .type = wide ? Type::i64 : Type::i32, .number = int(which), .axis = axis};
}

Expression multiply_add(Expression value, Expression factor, Expression term) {
    return operation(Operation::add,
                     {operation(Operation::multiply, {std::move(value), std::move(factor)}), std::move(term)});
}

/// The position of a thread in its block, or of a block in the grid.
Expression linear(Coordinate position, Coordinate shape, const std::array<std::int64_t, 3>& size) {
    int axis = size[2] > 1 ? 2 : size[1] > 1 ? 1 : 0;
    Expression result = coordinate(position, axis);
    while (axis-- > 0) result = multiply_add(result, coordinate(shape, axis), coordinate(position, axis));
    return result;
}

Cut random_cut(Dice& dice, std::int64_t count) {
    const std::int64_t step = dice.pick({1, 1, 2, 2, 3, -1, -2});
    const std::int64_t before = dice.pick({0, 0, 1, 2, 4});
    const std::int64_t span = (count - 1) * std::abs(step);
    return {before + span + dice.between(1, 3), step > 0 ? before : before + span, count, step};
}

} // namespace

Scene::Scene(std::uint64_t seed, bool is_smooth) : dice(seed) {
    program.is_smooth = is_smooth;
    types_ = {dice.pick({Type::i32, Type::i32, Type::i64, Type::u32, Type::f32})};
    for (int more = dice.between(1, 4); more > 0; --more) types_.push_back(Type(dice.below(type_count)));
    if (is_smooth) types_ = {Type::f64, Type::f64, Type::f64, Type::f64, Type::f64, index_type()};
    operations_ = {Operation::add, Operation::subtract, Operation::multiply};
    for (int more = dice.between(2, 9); more > 0;) {
        const auto candidate =
            Operation(dice.below(dice.chance(40) ? int(Operation::equal) : std::ssize(operation_table)));
        const Group family = info(candidate).family;
        if (is_smooth ? !accepts(family, Type::f64) && dice.chance(80) : is_inexact(family)) continue;
        operations_.push_back(candidate);
        --more;
    }
    program.name = "seed " + std::to_string(seed);
    program.math = dice.chance(12) ? Math::fast : dice.pick({Math::standard, Math::strict});
    if (is_smooth && program.math == Math::fast) program.math = Math::standard;
    has_records_ = dice.chance(20);
    program.bounds_check = !dice.chance(20);
    is_regular_ = dice.chance(30);
    choose_launch();
    choose_form();
    name_coordinates();
    choose_arrays();
}

void Scene::choose_launch() {
    program.rank = dice.pick({0, 0, 0, 0, 1, 1, 1, 1, 2, 3});
    if (is_grid()) {
        do {
            program.threads = {dice.pick({1, 5, 8, 16, 24, 32, 32, 33, 64, 64, 96, 100, 128}),
                               dice.pick({1, 1, 1, 2, 3}), dice.pick({1, 1, 1, 1, 1, 2})};
            program.size = {dice.between(1, 3), dice.pick({1, 1, 1, 2}), dice.pick({1, 1, 1, 1, 1, 2})};
        } while (program.items() > 256);
        if (dice.chance(3)) program.threads = {dice.pick({16, 32, 40, 64}), dice.pick({8, 16}), 1};
        return;
    }
    for (int axis = 0; axis + 1 < program.rank; ++axis) program.size[axis] = dice.between(1, 4);
    const int longest = program.rank > 1 ? 36 : dice.chance(3) ? 1500 : 100;
    const int length = dice.between(1, longest);
    program.size[program.rank - 1] = dice.chance(30) ? (length + 15) / 16 * 16 : length;
}

void Scene::choose_form() {
    const bool is_small = program.items() <= 128;
    program.is_kernel = dice.chance(15);
    if (dice.chance(10)) program.replays = is_small ? dice.between(2, 3) : 2;
    if (program.is_kernel || program.replays > 0) program.calls = dice.between(1, is_small ? 2 : 1);
    // A Kernel is traced again at some of its calls, and not at others.
    if (program.is_kernel && program.replays == 0) program.calls = is_small ? dice.between(2, 5) : 2;
    for (std::vector<Bytes>& arguments : program.arguments) {
        for (int type = 0; type <= int(Type::record); ++type) arguments.push_back(dice.values(Type(type), 1));
    }
}

Expression Scene::name(Expression value, std::int64_t bound, Spread spread) {
    const Type type = value.type;
    if (value.kind != Expression::Kind::coordinate) {
        program.body.push_back(
            {.kind = Statement::Kind::let, .values = {value}, .number = program.variable_count, .type = type});
        value = variable(program.variable_count++, type);
    }
    indices.push_back({value, bound, spread});
    return value;
}

void Scene::name_coordinates() {
    if (!is_grid()) {
        for (int axis = 0; axis < program.rank; ++axis) {
            const Expression index = name(coordinate(Coordinate::item, axis), program.size[axis],
                                          axis + 1 < program.rank ? Spread::warp : Spread::thread);
            item_ = axis == 0 ? index : multiply_add(item_, fixed(Type::i64, program.size[axis]), index);
        }
        item_ = name(dice.chance(20) ? cast(Type::i32, item_) : item_, program.items(), Spread::thread);
        return;
    }
    const std::int64_t threads = program.block_threads();
    const int axis = dice.pick({0, 0, 1, 2});
    name(coordinate(Coordinate::thread_idx, axis), program.threads[axis], Spread::thread);
    name(coordinate(Coordinate::global_idx, axis), program.threads[axis] * program.size[axis], Spread::thread);
    name(coordinate(Coordinate::lane_id, 0), 32, Spread::thread);
    thread_ = name(linear(Coordinate::thread_idx, Coordinate::block_dim, program.threads), threads, Spread::thread);
    name(operation(Operation::divide, thread_, 32), (threads + 31) / 32, Spread::warp);
    const Expression block = name(linear(Coordinate::block_idx, Coordinate::grid_dim, program.size),
                                  program.items() / threads, Spread::block);
    const bool is_line = program.items() == program.threads[0] * program.size[0];
    item_ = name(is_line && dice.chance(60) ? coordinate(Coordinate::global_idx, 0)
                                            : multiply_add(block, fixed(Type::i32, threads), thread_),
                 program.items(), Spread::thread);
}

void Scene::choose_arrays() {
    for (int count = dice.between(1, 3); count > 0; --count) {
        const std::int64_t items = program.items();
        const std::int64_t length = dice.pick({items, items, items + 3, 2 * items, std::int64_t{dice.between(1, 20)}});
        std::vector<std::int64_t> extents{length};
        if (dice.chance(30)) extents.push_back(dice.between(1, 4));
        if (dice.chance(50)) std::ranges::reverse(extents);
        if (program.rank == 2 && dice.chance(50)) extents = {program.size[0] + 1, program.size[1] + dice.pick({0, 2})};
        const Type type = program.is_smooth && memories.empty() ? Type::f64 : number_or_record();
        memories.push_back(make_plain(Memory::Use::input, Space::global, type, extents));
    }
    if (dice.chance(15)) {
        const Type type = any_type();
        memories.push_back(make_plain(Memory::Use::input, Space::constant, type, {dice.between(1, 12)}));
    }
    for (int count = dice.between(1, 2); count > 0; --count) {
        const Type type = dice.chance(15) ? atomic_type() : number_or_record();
        memories.push_back(make_owned(Space::global, type, dice.chance(50)));
    }
    if (dice.chance(30)) {
        const Type type = dice.chance(program.is_smooth ? 85 : 30) ? real_type() : atomic_type();
        memories.push_back(make_plain(Memory::Use::counters, Space::global, type, {dice.between(1, 9)}));
        memories.back().update = any_update(type);
        Bytes& bytes = program.storages.back().bytes;
        for (std::size_t start = 0; is_real(type) && start < bytes.size(); start += size_of(type)) {
            write_number(convert(Number(dice.between(-4, 9)), type), &bytes[start]);
        }
    }
    for (int count = is_grid() ? dice.pick({0, 1, 1, 2}) : 0; count > 0; --count) {
        const Type type = dice.chance(program.is_smooth ? 10 : 40) ? atomic_type() : number_or_record();
        const Memory memory = make_owned(Space::shared, type, dice.chance(25));
        for (std::int64_t slot = 0; slot < slot_count(memory); ++slot) {
            program.body.push_back({.kind = Statement::Kind::assign,
                                    .values = {slot_of(memory, slot), expression(type, Spread::thread, 1)}});
        }
        memories.push_back(memory);
    }
}

int Scene::add_storage(Space space, Type type, std::int64_t count) {
    program.storages.push_back({space, type, dice.values(type, count, space == Space::global)});
    return static_cast<int>(program.storages.size()) - 1;
}

Memory Scene::make_plain(Memory::Use use, Space space, Type type, const std::vector<std::int64_t>& extents) {
    Window window{.type = type, .cuts = {}};
    const bool stays_whole = is_regular_ || space == Space::local || space == Space::constant;
    std::int64_t count = 1;
    window.transposed = !is_regular_ && extents.size() == 2 && dice.chance(25);
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
        const std::int64_t extent = extents[window.cut_of(axis)];
        window.cuts.push_back(stays_whole || dice.chance(60) ? Cut{extent, 0, extent, 1} : random_cut(dice, extent));
        count *= window.cuts.back().length;
    }
    if (space != Space::global || dice.chance(20)) window.style = Style::in_kernel;
    if (space == Space::global && window.rank() == 2) {
        const bool packs =
            (type == Type::f32 || type == Type::i16) && window.cuts[1].is_whole() && window.cuts[1].count == 4;
        if (dice.chance(15)) window.style = Style::by_rows;
        if (packs && !window.transposed) window.style = Style::of_vecs;
    }
    if (window.rank() == 1 && space == Space::global && dice.chance(6)) window.style = Style::by_rows;
    window.storage = add_storage(space, type, count);
    program.windows.push_back(window);

    Memory memory{.use = use, .windows = {static_cast<int>(program.windows.size()) - 1}};
    if (use == Memory::Use::input && space == Space::global && dice.chance(20)) add_twin(memory);
    return memory;
}

Memory Scene::make_owned(Space space, Type type, bool with_slots) {
    const Expression& own = space == Space::shared ? thread_ : item_;
    std::vector<std::int64_t> extents{space == Space::shared ? program.block_threads() : program.items()};
    std::array<std::optional<Expression>, 2> owner{own};
    if (with_slots) {
        extents.push_back(dice.pick({1, 2, 3, 4, 4}));
        if (dice.chance(40)) {
            std::ranges::reverse(extents);
            std::ranges::reverse(owner);
        }
    } else if (program.rank == 2 && dice.chance(70)) {
        extents = {program.size[0], program.size[1]};
        owner = {coordinate(Coordinate::item, 0), coordinate(Coordinate::item, 1)};
    }
    Memory memory = make_plain(Memory::Use::owned, space, type, extents);
    memory.owner = owner;
    if (space == Space::global && dice.chance(35)) add_twin(memory);
    return memory;
}

/// A second window in which each thread owns only elements that are its own in the first too, or nobody's.
void Scene::add_twin(Memory& memory) {
    Window twin = window_of(memory);
    if (twin.style == Style::of_vecs) return;
    const int axis = dice.below(twin.rank());
    Cut& cut = twin.cuts[twin.cut_of(axis)];
    const bool is_free = !memory.owner[axis];
    const bool is_packed = twin.cut_of(axis) + 1 == twin.cuts.size() && cut.step == 1;
    const int ratio = size_of(twin.type);

    if (dice.chance(20)) {
        twin.storage = add_storage(Space::global, twin.type, std::ssize(program.storages[twin.storage].bytes) / ratio);
    } else if (is_free && is_packed && twin.type < Type::half && ratio > 1 && dice.chance(60)) {
        twin.type = Type::u8;
        cut = {cut.length * ratio, cut.first * ratio, cut.count * ratio, 1};
    } else if (is_free) {
        cut.first += (cut.count - 1) * cut.step;
        cut.step = -cut.step;
    } else if (cut.step > 1 && cut.first > 0) {
        --cut.first;
    } else if (is_signed(twin.type) && dice.chance(50)) {
        twin.type = Type(int(twin.type) + 1);
    }
    program.windows.push_back(twin);
    memory.windows.push_back(static_cast<int>(program.windows.size()) - 1);
}

Memory* Scene::find_memory(const std::function<bool(const Memory&)>& test) {
    std::vector<Memory*> found;
    for (Memory& memory : memories) {
        if (test(memory)) found.push_back(&memory);
    }
    return found.empty() ? nullptr : dice.pick(found);
}

std::int64_t Scene::slot_count(const Memory& memory) const {
    for (int axis = 0; axis < window_of(memory).rank(); ++axis) {
        if (!memory.owner[axis]) return window_of(memory).extent(axis);
    }
    return 1;
}

} // namespace fuzz
