#include "algorithms/src/routine.hpp"

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/tree.hpp"
#include "algorithms/src/tuning.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/memory/allocation.hpp"

#include <algorithm>

namespace lambent::algorithms {
namespace {

struct Known {
    dsl::Hash key{};
    std::unique_ptr<Script> script;
};

/// A thread takes an entry out while it uses it. Each key may lie in either place of a pair.
constinit std::array<std::atomic<Known*>, 512> shelf{};

} // namespace

void Routine::add(std::span<const int64_t> numbers) {
    add_words(numbers.size());
    for (const int64_t number : numbers) add_words(number);
}

void Routine::add(std::span<const Strided> arrays) {
    add_words(arrays.size());
    for (const Strided& array : arrays) add(array);
}

void Routine::add(const Axes& axes) {
    add_words(axes.are_kept);
    add(std::span(axes.list).first(axes.count));
}

void Routine::add(const ElementType& type) {
    add_words(type.size, type.alignment, type.leaves.size());
    for (const Leaf& leaf : type.leaves) add_words(leaf.offset, std::bit_cast<std::uint16_t>(leaf.type));
}

void Routine::add(const Strided& array) {
    if (!array.allocation) {
        may_repeat_ = false;
        return;
    }
    auto first = std::ranges::find(cast_.arrays, array.allocation, &Strided::allocation);
    if (first == cast_.arrays.end()) first = cast_.arrays.insert(first, &array);
    const Layout& layout = array.layout;
    add_words(first - cast_.arrays.begin(), layout.offset - (*first)->layout.offset, layout.element_bytes,
              &device_of(*array.allocation), out_ != nullptr && may_repeat_ && may_overlap(array, *out_));
    add(std::span(layout.shape).first(layout.rank));
    add(std::span(layout.strides).first(layout.rank));
}

void Routine::add(const Destination& array) {
    add(array.type);
    add_words(array.array != nullptr);
    if (array.array != nullptr) add(*array.array);
}

void Routine::add(const Tree& tree) {
    const auto seen = std::ranges::find(nodes_, tree.get());
    add_words(seen - nodes_.begin(), tree != nullptr);
    if (!tree || seen != nodes_.end()) return;
    nodes_.push_back(tree.get());
    // A function with a closure is the user's, and may compute something else each time.
    may_repeat_ &= !tree->function.closure && tree->mismatch.empty();
    if (!may_repeat_) return;
    add_words(tree->kind, tree->function.trace, tree->name, tree->operands.size());
    add(tree->type);
    if (tree->kind == Node::Kind::position) {
        add(tree->shape);
        add_words(&state_of(tree->device ? *tree->device : Device::preferred()));
    }
    for (const Dependency& dependency : tree->arrays) {
        may_repeat_ &= !*dependency.was_written;
        add(dependency.array);
    }
    for (const Operand& number : tree->constant) cast_.numbers.push_back(&number);
    for (const Tree& operand : tree->operands) add(operand);
}

void Routine::run(Body work, Strided& result) {
    if (!may_repeat_ || is_tuning_forced() || Script::current() != nullptr || is_on_tape() || is_rehearsing())
        return work.run(work.closure);
    const dsl::Hash key = dsl::wide_hash({reinterpret_cast<const char*>(words_.data()), count_ * sizeof(words_[0])});
    const std::size_t place = key[0] % shelf.size();
    std::unique_ptr<Known> known(shelf[place].exchange(nullptr));
    if (known && known->key != key) known.reset(shelf[place ^ 1].exchange(known.release()));
    if (known && known->key == key) {
        result = known->script->play(cast_, call_);
    } else if (std::unique_ptr<Script> script = Script::record(cast_, work, result)) {
        known = std::make_unique<Known>(Known{key, std::move(script)});
    }
    delete shelf[place].exchange(known.release());
}

} // namespace lambent::algorithms
