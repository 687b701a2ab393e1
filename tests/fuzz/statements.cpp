// A target for libFuzzer: any text is cut into statements that are parts of it, in order, and the repl makes code of
// each.

#include "tools/src/repl_scope.hpp"

#include <array>
#include <cstdlib>

namespace {

using namespace lambent::tools;

/// Bytes from 128 on stand for pieces of C++, which chance would seldom find.
std::string spelled(std::string_view bytes) {
    constexpr std::array pieces{"a ",
                                "b ",
                                "int ",
                                "auto ",
                                "const ",
                                "static ",
                                "struct ",
                                "enum ",
                                "using ",
                                "typedef ",
                                "template <class T> ",
                                "template ",
                                "requires ",
                                "operator",
                                "for ",
                                "while ",
                                "do ",
                                "else ",
                                "if ",
                                "::",
                                "()",
                                "(a)",
                                "(int b)",
                                "{}",
                                "{ a(b); }",
                                "[&]",
                                "[a]",
                                "[[a]]",
                                ";",
                                "= ",
                                "LAMBENT_STRUCT",
                                "decltype"};
    std::string text;
    for (const unsigned char byte : bytes)
        text += byte < 128 ? std::string(1, static_cast<char>(byte)) : pieces[byte % pieces.size()];
    return text + '\n';
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text = spelled({reinterpret_cast<const char*>(data), size});
    Scope scope;
    std::size_t done = 0;
    for (const Statement& statement : read_source(text).statements) {
        done = text.find(statement.text, done);
        if (done == std::string::npos) std::abort();
        done += statement.text.size();
        const Unit unit = scope.unit_for(Typed{statement, "file"});
        if (scope.code_of(unit, true).empty()) std::abort();
        scope.add(unit);
        if (const auto name = scope.next_outdated({}); name && scope.is_function(*name))
            scope.code_of(scope.unit_for(std::vector{*name, *name}), false);
        scope.take_releases();
    }
    return 0;
}
