#pragma once

// The one struct that programs use. It has padding, an array, a struct and a Vec inside.

#include "numbers.hpp"

#include <lambent/vec.hpp>

namespace fuzz {

struct Part {
    int8_t tag;
    double weight;
};

struct Record {
    bool flag;
    Half level;
    std::array<int32_t, 2> counts;
    Part part;
    lambent::Vec<float, 2> at;
};

template <>
inline constexpr Type type_of<Record> = Type::record;

// X(how it is reached, Type)
// clang-format off
#define FUZZ_MEMBERS(X)                                                                                                \
    X(flag, boolean)  X(level, half)  X(counts[0], i32)  X(counts[1], i32)  X(part.tag, i8)  X(part.weight, f64)       \
    X(at.x, f32)      X(at.y, f32)
// clang-format on

/// How the printed programs declare it.
inline constexpr std::string_view record_source = R"(struct Part { int8_t tag; double weight; };
LAMBENT_STRUCT(Part, tag, weight);
struct Record { bool flag; Half level; std::array<int32_t, 2> counts; Part part; Vec<float, 2> at; };
LAMBENT_STRUCT(Record, flag, level, counts, part, at);
)";

/// A number inside a value.
struct Member {
    std::string_view path;
    Type type = Type::i32;
    std::size_t offset = 0;
};

/// The eight of a Record, in order. Any other type is its own only member.
std::span<const Member> members_of(Type type);

/// The members `counts[0]` and `at.x`, each of which starts a pair that a traced index can choose from.
inline constexpr int first_count = 2, first_component = 6;

/// The member `part.weight`.
inline constexpr int double_member = 5;

/// Whether it is a `double` or has one. Nothing else ever has a derivative.
constexpr bool has_double(Type type) { return type == Type::f64 || type == Type::record; }

inline std::size_t offset_of_double(Type type) {
    return members_of(type)[type == Type::f64 ? 0 : double_member].offset;
}

} // namespace fuzz
