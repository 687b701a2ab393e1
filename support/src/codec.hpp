#pragma once

// Records as bytes, with no padding: an integer is 8 bytes, and a text or list has its length first. A
// std::optional is a list of one or none.
//
// A Format has `members(record)`, which ties a record's members in order, and `refuse(problem)`, which throws.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace lambent::support {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;

/// A pair or a std::array.
template <class T>
concept Fixed = requires { std::tuple_size<T>::value; };

template <class T>
concept RawBytes = Fixed<T> && std::is_same_v<typename T::value_type, std::uint8_t>;

template <class Format>
class Writer {
public:
    std::string bytes;

    template <class T>
    void put(const T& item) {
        const auto put_each = [this](const auto&... member) { (this->put(member), ...); };
        if constexpr (Whole<T>) {
            bytes.append(std::bit_cast<std::array<char, 8>>(static_cast<std::int64_t>(item)).data(), 8);
        } else if constexpr (RawBytes<T>) {
            bytes.append(item.begin(), item.end());
        } else if constexpr (Fixed<T>) {
            std::apply(put_each, item);
        } else if constexpr (std::is_same_v<T, std::string>) {
            put(item.size());
            bytes += item;
        } else if constexpr (requires { item.has_value(); }) {
            put(item.has_value());
            if (item) put(*item);
        } else if constexpr (requires { item.size(); }) {
            put(item.size());
            for (const auto& element : item) put(element);
        } else {
            std::apply(put_each, Format::members(item));
        }
    }
};

template <class Format>
class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    void require_end() const {
        if (!rest_.empty()) Format::refuse("it goes on past its end");
    }

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size()) Format::refuse("it ends too soon");
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    template <class T>
    T get() {
        T item{};
        const auto get_each = [this]<class... Member>(Member&... member) { ((member = this->get<Member>()), ...); };
        if constexpr (Whole<T>) {
            std::array<char, 8> number{};
            std::ranges::copy(take(number.size()), number.begin());
            item = static_cast<T>(std::bit_cast<std::int64_t>(number));
        } else if constexpr (RawBytes<T>) {
            std::ranges::copy(take(item.size()), item.begin());
        } else if constexpr (Fixed<T>) {
            std::apply(get_each, item);
        } else if constexpr (std::is_same_v<T, std::string>) {
            item = take(get<std::uint64_t>());
        } else if constexpr (requires { item.has_value(); }) {
            if (get<bool>()) item = get<typename T::value_type>();
        } else if constexpr (requires { item.size(); }) {
            // Nothing is reserved, so a wrong count runs out of bytes before it runs out of memory.
            for (auto count = get<std::uint64_t>(); count > 0; --count) item.insert(item.end(), element_of(item));
        } else {
            std::apply(get_each, Format::members(item));
        }
        return item;
    }

private:
    template <class List>
    auto element_of(const List& /*unused*/) {
        return get<typename List::value_type>();
    }
    template <class Name, class Value>
    auto element_of(const std::map<Name, Value>& /*unused*/) {
        return get<std::pair<Name, Value>>();
    }

    std::string_view rest_;
};

} // namespace lambent::support
