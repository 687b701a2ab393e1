// A loop's factors go through a ring of stages in shared memory. At the end of each round the block meets, and asks
// for those of a later round, in the stage that has just become free.

#include "backends/src/cuda/compiler/tiles/expansion.hpp"

#include <algorithm>

namespace lambent::backends::cuda {

using namespace jit;

namespace {

constexpr int signal_bytes = 8, stage_alignment = 1024;

} // namespace

/// Whether a value can be worked out for any round before that begins.
bool CoreExpansion::is_foreseeable(Value loop, Value value, bool may_change, int depth) const {
    const Instruction& instruction = original[value];
    if (shapes.is_tile(value)) return false;
    if (value < loop) return true;
    if (instruction.op == Op::phi) {
        const std::optional<Counter> counter = loops_.counter(value);
        return may_change && counter && shapes.regions.parent(value) == loop && original[counter->next].op == Op::add;
    }
    const auto can_foresee = [&](Value operand) { return is_foreseeable(loop, operand, may_change, depth - 1); };
    return depth > 0 && info(instruction.op).effect == Effect::none &&
           std::ranges::all_of(instruction.inputs(), can_foresee);
}

Term CoreExpansion::foresee(Value loop, Value value, int rounds, bool from_start, std::map<Value, Value>& known) {
    if (value < loop) return term(mapped(value));
    if (known.contains(value)) return term(known[value]);
    Instruction instruction = original[value];
    if (instruction.op == Op::block_index && instruction.immediate < 2 && schedule_.band > 1)
        return block_[instruction.immediate];
    if (const std::optional<Counter> counter = loops_.counter(value)) {
        const Term step = foresee(loop, counter->step, rounds, from_start, known);
        return term(known[value] = term(mapped(from_start ? counter->start : value)) + (step * rounds));
    }
    for (Value& operand : instruction.inputs()) operand = foresee(loop, operand, rounds, from_start, known);
    instruction.no_overflow = false;
    return term(known[value] = append(instruction));
}

bool CoreExpansion::may_stream(Value loop, const Pipeline& pipeline, const Supply& supply) const {
    const Value load = supply.factor.tile;
    if (!supply.is_direct) return false;
    for (int axis = 0; axis < 2; ++axis) {
        const auto [origin, extent, stride] = axis_of(load, axis);
        if (!is_foreseeable(loop, origin, true) || !is_foreseeable(loop, extent, false) ||
            !is_foreseeable(loop, stride, false))
            return false;
    }
    const Value base = original[load].operands[0];
    if (!is_foreseeable(loop, base, false)) return false;
    if (ranges_[base].within(0, 0)) return true;
    // A part of an array is sure to exist only where the kernel would have loaded from it.
    const auto leaves = [&](const Instruction& earlier) {
        return earlier.op == Op::leave && earlier.operands[0] == loop;
    };
    const auto is_heeded = [&](Value guard) { return guard < pipeline.first_load; };
    return shapes.regions.parent(load) == loop &&
           std::ranges::count_if(std::span(original.code).subspan(loop, load - loop), leaves) ==
               std::ranges::count_if(pipeline.guards, is_heeded);
}

bool CoreExpansion::may_overlap(Value loop, Value product) const {
    const Product& plan = products_.at(product);
    const TileExtents extents = shapes.extents(product);
    const Value sum = original[product].operands[0];
    const auto only_passes_on = [&](Value user) {
        if (original[user].op != Op::feed) return false;
        const Value phi = shapes.slots.phi(original[user].immediate);
        return phi == sum || shapes.slots.point(original[user].immediate) == shapes.regions.end(loop);
    };
    const auto is_whole = [&](int axis) {
        return layout[axis].slots(extents[axis]) == layout[axis].chunks(extents[axis]) * layout[axis].chunk_slots();
    };
    const auto stays = [](const Supply& supply) { return supply.way == Way::kept || supply.way == Way::streamed; };
    const auto code = std::span(original.code).subspan(loop, shapes.regions.end(loop) - loop);
    return plan.is_by_groups && schedule_.stages > 2 && shapes.regions.parent(product) == loop &&
           shapes.accumulates(product) &&
           original[shapes.slots.feeds(original[sum].immediate).back()].operands[0] == product &&
           std::ranges::all_of(shapes.users[product], only_passes_on) && std::ranges::all_of(plan.supplies, stays) &&
           is_whole(0) && is_whole(1) && std::ranges::count(code, Op::tile_product, &Instruction::op) == 1;
}

void CoreExpansion::plan_pipeline(Value loop, Pipeline& pipeline) {
    if (schedule_.stages < 2) return;
    bool may_escape = false; // A block must not leave copies behind that are still on their way.
    for (Value value = loop; value < shapes.regions.end(loop); ++value) {
        const Instruction& instruction = original[value];
        may_escape |= instruction.op == Op::exit || (instruction.op == Op::leave && instruction.operands[0] < loop);
        if (instruction.op == Op::tile_load) pipeline.first_load = std::min(pipeline.first_load, value);
        if (instruction.op != Op::begin_if || shapes.regions.parent(value) != loop) continue;
        Value last = value + 1;
        while (original[last].op == Op::feed || info(original[last].op).effect == Effect::none) ++last;
        if (original[last].op == Op::leave && original[last].operands[0] == loop &&
            is_foreseeable(loop, instruction.operands[0], true))
            pipeline.guards.push_back(value);
    }

    Value last_product = no_value;
    for (auto& [product, plan] : products_) {
        if (shapes.loop_around(product) != loop) continue;
        last_product = product;
        for (Supply& supply : plan.supplies) {
            if (supply.way != Way::staged) continue;
            if (supply.factor.tile < loop) {
                supply.way = Way::kept;
                pipeline.kept.push_back(&supply);
            } else if (!may_escape && may_stream(loop, pipeline, supply)) {
                supply.way = Way::streamed;
                supply.offset = pipeline.stage_bytes;
                pipeline.stage_bytes += tiles::round_up(supply.staged.bytes(), stage_alignment);
                pipeline.streams.push_back(&supply);
            }
        }
    }
    if (pipeline.streams.empty()) return;
    pipeline.is_bulk = std::ranges::all_of(
        pipeline.streams, [&](const Supply* supply) { return is_bulk(supply->factor.tile, supply->staged.major); });
    if (may_overlap(loop, last_product)) pipeline.overlapped = last_product;
}

/// A product that runs on into the next round keeps its stage for so much longer.
int CoreExpansion::rounds_ahead(const Pipeline& pipeline) const {
    return schedule_.stages - (pipeline.overlapped != no_value ? 1 : 0);
}

/// Starts the copies for a round that is so many after this one, or after the first. Those of a round that is sure not
/// to come are left out.
void CoreExpansion::request(Value loop, Term stage, int rounds, bool from_start) {
    const Pipeline& pipeline = pipelines_.at(loop);
    const auto emit_copies = [&] {
        std::map<Value, Value> known, known_before;
        Term may_come;
        for (const Value guard : pipeline.guards) {
            const Value leaves = original[guard].operands[0];
            if (guard < pipeline.first_load)
                may_come = both(may_come, foresee(loop, leaves, rounds, from_start, known).negated());
            else if (rounds > 0)
                may_come = both(may_come, foresee(loop, leaves, rounds - 1, from_start, known_before).negated());
        }
        const Term signal = (stage * signal_bytes) + pipeline.signals;
        if (pipeline.is_bulk) {
            int bytes = 0;
            for (const Supply* supply : pipeline.streams) bytes += supply->staged.bytes();
            cores_.expect(signal, may_come == no_value ? number(bytes) : may_come.choose(number(bytes), number(0)));
        }
        const Evaluation evaluate = [&](Value value) { return foresee(loop, value, rounds, from_start, known); };
        const auto load = [&](const TensorMap& map, const Coordinates& at, Term to) {
            cores_.load_box(map, at, to, signal);
        };
        when(may_come, [&] {
            for (const Supply* stream : pipeline.streams) {
                Supply supply = *stream;
                supply.staged.start = (stage * pipeline.stage_bytes) + (pipeline.first_byte + supply.offset);
                if (pipeline.is_bulk)
                    for_each_box(supply.factor.tile, supply.staged, evaluate, load);
                else
                    copy_directly(supply, evaluate);
            }
        });
    };
    when(pipeline.is_bulk ? thread.is(0) : Term(), emit_copies);
    if (!pipeline.is_bulk) cores_.commit_copies();
}

void CoreExpansion::start_pipeline(Value loop) {
    Pipeline& pipeline = pipelines_.at(loop);
    pipeline.top_before = top_;
    if (pipeline.streams.empty()) return supply_now(pipeline.kept);

    for (const Supply* supply : pipeline.kept) prepare(supply->factor.tile);
    pipeline.first_byte = take(std::int64_t{schedule_.stages} * pipeline.stage_bytes, stage_alignment);
    pipeline.signals = take(std::int64_t{schedule_.stages} * signal_bytes, 16);
    cores_.publish();
    barrier();
    if (pipeline.is_bulk) {
        when(thread.is(0), [&] {
            for (int stage = 0; stage < schedule_.stages; ++stage)
                cores_.open_signal(number(pipeline.signals + (stage * signal_bytes)));
            cores_.publish();
        });
    }
    for (int round = 0; round < rounds_ahead(pipeline); ++round) request(loop, number(round), round, true);
    supply_now(pipeline.kept);
    if (!pipeline.is_bulk) {
        cores_.await_copies(rounds_ahead(pipeline) - 1);
        cores_.publish();
    }
    barrier();
    pipeline.slots = new_slot();
    extra_feeds.insert(extra_feeds.end(), {{pipeline.slots, number(0)}, {new_slot(), number(0)}});
}

void CoreExpansion::advance_pipeline(Value loop) {
    const Pipeline& pipeline = pipelines_.at(loop);
    const int ahead = rounds_ahead(pipeline), last = schedule_.stages - 1;
    if (!pipeline.is_bulk) {
        cores_.await_copies(ahead - 2);
        cores_.publish();
    }
    barrier();
    const Term stage = pipeline.stage, wraps = stage.is(last);
    request(loop, ahead == schedule_.stages ? stage : stage.is(0).choose(number(last), stage - 1), ahead, false);
    extra_feeds.insert(extra_feeds.end(), {{pipeline.slots, wraps.choose(number(0), stage + 1)},
                                           {pipeline.slots + 1, pipeline.parity ^ wraps.as(Type::i32)}});
}

void CoreExpansion::drain_pipeline(Value leave) {
    const Pipeline& pipeline = pipelines_.at(original[leave].operands[0]);
    if (const Value product = pipeline.overlapped; product != no_value) {
        const Values unfinished = registers(leave > product ? product : original[product].operands[0]);
        Values sums = unfinished;
        cores_.await_products(sums);
        for (auto& [slot, value] : extra_feeds) {
            if (const auto sum = std::ranges::find(unfinished, value); sum != unfinished.end())
                value = sums[sum - unfinished.begin()];
        }
    }
    if (!pipeline.is_bulk) return cores_.await_copies(0);
    barrier();
    when(thread.is(0), [&] {
        for (int round = 1; round < rounds_ahead(pipeline); ++round) {
            const Term later = pipeline.stage + round;
            cores_.await_signal((later % schedule_.stages * signal_bytes) + pipeline.signals,
                                pipeline.parity ^ (later / schedule_.stages));
        }
        for (int stage = 0; stage < schedule_.stages; ++stage)
            cores_.close_signal(number(pipeline.signals + (stage * signal_bytes)));
    });
}

void CoreExpansion::before_edge(Value edge) {
    const Instruction& instruction = original[edge];
    const Op op = instruction.op;
    const Value loop = op == Op::leave ? instruction.operands[0] : op == Op::end ? shapes.regions.parent(edge) : edge;
    const auto found = pipelines_.find(loop);
    if (found == pipelines_.end()) return;
    if (op == Op::begin_loop)
        start_pipeline(loop);
    else if (!found->second.streams.empty())
        op == Op::leave ? drain_pipeline(edge) : advance_pipeline(loop);
}

void CoreExpansion::after_merge(Value point) {
    const bool is_end = original[point].op == Op::end;
    const auto found = pipelines_.find(is_end ? shapes.regions.parent(point) : point);
    if (found == pipelines_.end()) return;
    Pipeline& pipeline = found->second;
    if (is_end) top_ = pipeline.top_before;
    if (is_end || pipeline.streams.empty()) return;

    pipeline.stage = term(phi(pipeline.slots, Type::i32));
    pipeline.parity = term(phi(pipeline.slots + 1, Type::i32));
    if (pipeline.is_bulk) cores_.await_signal((pipeline.stage * signal_bytes) + pipeline.signals, pipeline.parity);
    for (Supply* supply : pipeline.streams)
        supply->staged.start = (pipeline.stage * pipeline.stage_bytes) + (pipeline.first_byte + supply->offset);
}

} // namespace lambent::backends::cuda
