#include "tools/src/statements.hpp"

#include "tests/support/support.hpp"

using namespace lambent::tools;

namespace {

/// Each statement's kind and names.
std::string read(const std::string& text) {
    constexpr std::array kinds{"action", "expression", "variables", "function", "type", "directive", "other"};
    const Source source = read_source(text + '\n');
    if (source.state != Source::State::complete)
        return source.state == Source::State::unfinished ? "unfinished" : "mismatched";
    std::string summary;
    for (const Statement& statement : source.statements) {
        (summary += summary.empty() ? "" : "; ") += kinds.at(static_cast<std::size_t>(statement.kind));
        for (const std::size_t name : statement.names) (summary += ' ') += statement.at(name);
    }
    return summary;
}

std::string signature(const std::string& text) { return read_source(text + '\n').statements.at(0).signature(); }

} // namespace

TEST_CASE("each kind of statement is told from its look-alikes") {
    const auto all_are = [](const std::string& expected, std::initializer_list<std::string> texts) {
        for (const std::string& text : texts) {
            CAPTURE(text);
            CHECK(read(text) == expected);
        }
    };
    all_are("expression",
            {"a * b", "a*b", "a & b", "a < b && c > d", "a and b", "int(x)", "A(1, 2)", "std::cout << x", "i++",
             "Vec<int, 2>{1, 2}", "load<float, 2>(\"a\")", "sizeof x", "a * b == c", "[&] { f(); }()", "1'0"});
    all_are("action",
            {"f(x);", "*p = 1;", "a[0] = {1};", "if (a) b; else { c; }", "do { a; } while (b);", "{ int a; }",
             "for (;;) v = V{1};", "try { a; } catch (...) {}", "delete p;", "if (a) do b; while (c); else d;"});
    all_are("variables a",
            {"int a", "int *a;", "T* a;", "T *a = &b;", "Array<float, 2> a({1, 2});", "Array<int> a(n * 2);",
             "auto a = f<A, B, C>(x);", "static const unsigned long a[2] = {1, 2};", "decltype(b) a;",
             "Kernel a([](Index i) {});", "auto a = [] { return 1; }();", "std::vector<int> a(int(b));",
             "std::function<int(int)> a;", "Array<T> a(Shape<1>(n));", "std::vector<int>::iterator a;"});
    all_are("variables a θ",
            {"int a = 1, *θ;", "auto [a, θ] = f();", "bool a = x < y, θ = x > y;", "T a{1, 2}, θ(3);"});
    all_are("function f",
            {"int f(int);", "T f(T x);", "T f();", "auto f(auto x) -> int { return x; }", "T& f(T) {}",
             "template <class T = int> requires A<T> && (B<T>) T f(T x) {};", "[[nodiscard]] int f() {}"});
    all_are("type T", {"struct T { int a; };", "using T = int;", "typedef int T;", "enum class T { a };",
                       "template <class U> struct T : B<U> {};", "template <class U> concept T = true;"});
    all_are("other",
            {"namespace n { int a; }", "using namespace std;", "enum { a };", "LAMBENT_STRUCT(T, a);", "void T::f() {}",
             "T operator+(T, T) {}", "bool operator==(T, T) {}", "int (*f)(int) = g;", "struct T {} t;"});
    all_are("unfinished", {"f(", "a +", "if (a)", "template <class T>", "/* a", "R\"(a", "#define A \\", "a."});
    all_are("mismatched", {"(a]", "}", "\"a"});
    CHECK(read("int f() {} f(); // {\n#define A {\nif (a) {} b") ==
          "function f; action; directive; action; expression");
    CHECK(read("T operator+(T, T) {} int a;") == "other; variables a");
}

TEST_CASE("a signature has the types of the parameters") {
    CHECK(signature("int f(int a, const T& b = {1, 2});") == signature("void f(int, T c) {}"));
    CHECK(signature("template <class T> T f(T);") == signature("template <typename U> U f(U);"));
    CHECK(signature("int f(void);") == signature("int f();"));
    CHECK(signature("int f(Var<int> a);") != signature("int f(Var<float> a);"));
    CHECK(signature("int f(unsigned char);") != signature("int f(unsigned c);"));
}
