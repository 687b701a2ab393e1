#pragma once

// Structured code for the passes that differentiate, which keep their state in Variables and promote those last.

#include "jit/src/passes/expand_support.hpp"

#include <functional>

namespace lambent::jit::derivatives {

using Emit = std::function<void()>;

Value real_constant(Builder& out, Type type, double value);

void when(Builder& out, Value condition, const Emit& body);
void repeat_while(Builder& out, const std::function<Value()>& condition, const Emit& body);
/// The counter has the type of the bounds.
void for_each(Builder& out, Value begin, Value end, const std::function<void(Value)>& body);
/// The same from `end - 1` down to `begin`.
void for_each_backwards(Builder& out, Value begin, Value end, const std::function<void(Value)>& body);

/// Does what an atomic sum would with this index and term, by a load and a store.
void add_plainly(Builder& out, const Instruction& sum, Value index, Value term);

/// A local buffer, as a row of words.
struct Words {
    std::uint32_t buffer = 0;
    Type type = Type::u8;
    std::int64_t count = 0;

    /// With the type that the buffer is read in, if there is only one, so that copies can be differentiated in turn.
    static Words of(const Kernel& kernel, std::uint32_t buffer);

    std::int64_t bytes() const { return count * size_of(type); }
    Access access() const;
    /// A new local buffer with room for so many copies, and the first of those.
    Words make_room(Builder& out, std::int64_t copies = 1) const;
};

void fill_with_zeros(Builder& out, const Words& words);
/// The places are i32s that count copies, or no_value for the first.
void copy_words(Builder& out, const Words& to, Value to_place, const Words& from, Value from_place);

/// Turns the Variables of new code into values, and drops what nothing needs.
void tidy(Kernel& kernel);

} // namespace lambent::jit::derivatives
