#pragma once

// Text for scripts.

#include <llvm/Support/JSON.h>

#include <cstdio>

namespace lambent::tools {

namespace json = llvm::json;

/// JSON holds only UTF-8, and a name or a path may be any bytes.
inline json::Value text(const std::string& bytes) { return json::isUTF8(bytes) ? bytes : json::fixUTF8(bytes); }

inline json::Value texts(const std::vector<std::string>& list) {
    json::Array array;
    for (const std::string& item : list) array.push_back(text(item));
    return array;
}

inline void print_json(const json::Value& value) {
    std::string printed;
    llvm::raw_string_ostream stream(printed);
    json::OStream(stream, 2).value(value);
    std::puts(printed.c_str());
}

} // namespace lambent::tools
