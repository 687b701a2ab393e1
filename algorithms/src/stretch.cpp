#include "algorithms/src/stretch.hpp"

namespace lambent::algorithms {

Tile scaled(Tile tile, std::size_t element_bytes) {
    for (std::size_t bytes = 4; bytes < element_bytes; bytes *= 2) {
        int& factor = tile.run > 1 ? tile.run : tile.groups;
        factor = std::max(1, factor / 2);
    }
    return tile;
}

Tile fitted(Tile tile, int64_t size, const Tuning& tuning) {
    if (size < int64_t{tuning.few_tiles} * tile.round_size()) tile.groups = std::max(1, tile.groups / 4);
    return tile;
}

Stretch::Stretch(const Formula& formula, Indices leading, const Tile& tile, const Index& number, int64_t rounds)
    : reader_(formula), rows_{std::move(leading)}, tile_(tile) {
    const Index size = parameter(rounds) * tile.round_size();
    begin_ = number * size;
    count_ = min(size, parameter(product(formula.shape(), rows_[0].size())) - begin_);
}

Stretch::Loaded Stretch::load(const Index& position) const {
    Loaded loaded;
    for (const Indices& row : rows_) loaded.push_back(reader_.load(row, position));
    return loaded;
}

Value Stretch::compute(const Loaded& loaded) const {
    Value value;
    for (const std::vector<Value>& inputs : loaded) value = joined(std::move(value), reader_.compute(inputs));
    return value;
}

void Stretch::read(Sharing sharing, const std::function<void(const std::vector<Value>&)>& visit) const {
    const Var<int> thread = thread_number(tile_.threads);
    if (tile_.per_thread() == 1 && sharing == Sharing::side_by_side) {
        for (auto offset : range(thread, count_, tile_.threads)) visit({compute(load(begin_ + offset))});
        return;
    }
    const Var<int> rounds = count_ / tile_.round_size();
    const int group_size = tile_.threads * tile_.run;
    const bool in_streams = sharing == Sharing::in_streams;
    const int step = in_streams ? group_size : tile_.round_size();
    const Index between_groups = in_streams ? rounds * group_size : fixed(group_size);
    for (auto round : range(0, rounds * step, step)) {
        const Index first = begin_ + round + (thread * tile_.run);
        std::vector<Loaded> loaded;
        for (int group = 0; group < tile_.groups; ++group) {
            for (int k = 0; k < tile_.run; ++k) {
                loaded.push_back(load(first + ((group * between_groups) + k)));
            }
        }
        std::vector<Value> values;
        values.reserve(loaded.size());
        for (const auto& inputs : loaded) values.push_back(compute(inputs));
        visit(values);
    }
    const bool in_order = sharing == Sharing::in_order;
    const Var<int> first = (rounds * tile_.round_size()) + (thread * (in_order ? tile_.run : 1));
    const Var<int> end = in_order ? min(first + tile_.run, count_) : count_;
    for (auto offset : range(first, end, in_order ? 1 : tile_.threads)) {
        visit({compute(load(begin_ + offset))});
    }
}

} // namespace lambent::algorithms
