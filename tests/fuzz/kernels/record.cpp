#include "record.hpp"

namespace fuzz {

std::span<const Member> members_of(Type type) {
    static const Record sample{};
    const auto offset_of = [](const void* member) {
        return static_cast<std::size_t>(static_cast<const char*>(member) - reinterpret_cast<const char*>(&sample));
    };
#define FUZZ_MEMBER(path, name) Member{#path, Type::name, offset_of(&sample.path)},
#define FUZZ_NUMBER(name, T) Member{"", Type::name, 0},
    static const std::array members{FUZZ_MEMBERS(FUZZ_MEMBER)};
    static constexpr std::array numbers{FUZZ_TYPES(FUZZ_NUMBER)};
#undef FUZZ_NUMBER
#undef FUZZ_MEMBER
    if (type == Type::record) return members;
    return std::span(numbers).subspan(std::size_t(type), 1);
}

} // namespace fuzz
