#include "algorithms/src/chain.hpp"

#include "algorithms/src/tuning.hpp"

#include <lambent/atomic.hpp>

namespace lambent::algorithms {
namespace {

using Word = Var<std::uint64_t>;

constexpr std::uint64_t ready = std::uint64_t{1} << 32;

/// Enough for most sources, so that their size does not choose the kernel.
constexpr std::size_t usual_levels = 4;

Operand with_bits(Scalar type, Operand number) {
    return held(is_real(type) || is_real(number.type) ? compute(Op::bit_cast, type, number) : declare(type, number),
                type);
}

std::vector<Word> to_words(const Value& value) {
    std::vector<Word> words;
    words.reserve(2 * value.size());
    for (const Operand& number : value) {
        const Word bits = as<std::uint64_t>(with_bits(bits_type(bytes_of(number.type)), number));
        words.push_back((bits & (ready - 1)) | ready);
        if (bytes_of(number.type) == 8) words.push_back((bits >> 32) | ready);
    }
    return words;
}

Value from_words(const ElementType& type, const std::vector<Word>& words) {
    Value value;
    auto next = words.begin();
    for (const Leaf& leaf : type.leaves) {
        Word bits = *next++ & (ready - 1);
        if (bytes_of(leaf.type) == 8) bits |= *next++ << 32;
        const Scalar narrow = bits_type(bytes_of(leaf.type));
        value.push_back(with_bits(leaf.type, held(declare(narrow, operand(bits)), narrow)));
    }
    return value;
}

} // namespace

Chain::Chain(Device device, ElementType type, int64_t tiles, int lanes, HostCall call)
    : type_(std::move(type)), lanes_(lanes), level_bits_(std::countr_zero(static_cast<unsigned>(lanes))) {
    for (const Leaf& leaf : type_.leaves) pieces_ += bytes_of(leaf.type) == 8 ? 2 : 1;
    constexpr int most_tile_bits = 20;
    const std::size_t least_levels =
        tuning_for(device).is_for_any_size ? divide_up(most_tile_bits, level_bits_) : usual_levels;
    // The counter is busy, so it keeps a cache line to itself.
    int64_t size = 16;
    for (int64_t last = tiles - 1; last > 0 || level_starts_.size() < least_levels; last >>= level_bits_) {
        level_starts_.push_back(size);
        size += divide_up(last + 1, lanes) * lanes * pieces_;
    }
    words_ = Array<std::uint64_t>(size, device, call.location);
}

Var<int> Chain::take_tile() const { return atomic_add(words_[0], 1); }

Index Chain::position(int level, const Var<int>& node) const {
    return parameter(level_starts_[level]) + (cast<int64_t>(node) * pieces_);
}

void Chain::publish(int level, const Var<int>& node, const Value& total) const {
    const Index first = position(level, node);
    const std::vector<Word> words = to_words(total);
    for (int piece = 0; piece < pieces_; ++piece) atomic_store(words_[first + piece], words[piece]);
}

Value Chain::exchange(const Var<int>& tile, const Value& total, const Operator& op, const Var<int>& lane) const {
    const int levels = static_cast<int>(level_starts_.size());
    const auto node = [&](int level) { return tile >> (level * level_bits_); };
    const auto elder_count = [&](int level) { return node(level) & (lanes_ - 1); };
    const auto elder = [&](int level) { return position(level, node(level) - elder_count(level) + lane); };
    LAMBENT_IF (lane == 0) {
        publish(0, tile, total);
    }

    // Every level is asked at once, since all but the lowest have usually been ready for long.
    std::vector<std::vector<Word>> answers;
    answers.reserve(levels);
    for (int level = 0; level < levels; ++level) {
        std::vector<Word>& words = answers.emplace_back(to_words(total));
        LAMBENT_IF (lane < elder_count(level)) {
            for (int piece = 0; piece < pieces_; ++piece) words[piece] = atomic_load(words_[elder(level) + piece]);
        }
    }

    Value prefix = total;
    Var<bool> has_prefix;
    for (int level = 0; level < levels; ++level) {
        for (int piece = 0; piece < pieces_; ++piece) {
            Word& word = answers[level][piece];
            LAMBENT_WHILE (word < ready) {
                word = atomic_load(words_[elder(level) + piece]);
            }
        }
        const Var<int> count = elder_count(level);
        const Value elders = fold_lanes(from_words(type_, answers[level]), op, lanes_, lane, count);
        prefix = chosen(count > 0, chosen(has_prefix, op(elders, prefix), elders), prefix);
        has_prefix = has_prefix || count > 0;
        if (level + 1 == levels) break;
        const int below = (1 << ((level + 1) * level_bits_)) - 1;
        LAMBENT_IF (lane == 0 && (tile & below) == below) {
            publish(level + 1, node(level + 1), op(prefix, total));
        }
    }
    return prefix;
}

} // namespace lambent::algorithms
