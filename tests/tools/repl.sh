#!/usr/bin/env bash
# `lambent repl`. Usage: repl.sh COMMAND [TEST...]
source "$(dirname "$0")/../support/script.sh"
lambent=$1
shift
compgen -c clang-repl >/dev/null || skip "it takes clang-repl"

test_a_session() {
    exits 1 timeout 300 "$lambent" repl <<'END'
const Array<int, 2> m({2, 3})
int scale = 1'0; // A comment with a brace: {
template <class T>
T twice(T x) {
    return x + x;
}
launch({2, 3}, [&](Index y, Index x) {
    $if (x > 0) {
        m(y, x) = twice(y) * scale + x;
    }
});
m
sum(m)
m.row(0) + 1
m.row(1).to_vector()
launch(1, [&](Index i) { print("from the {}: }}\n", i); })
Kernel add([](Index i, View<int> row, Var<int> more) { row[i] += more; }); int calls = 0;
add(3, m.row(1), ++calls);
add(3, m.row(1), ++calls);
undeclared + 1
launch(-1, [&](Index i) { m(0, i) = 0; });
(1 + 2]
Array<float> refused(-1);
m.read(1, 2)
for (;;) {
END
    is "$out" "[[0, 1, 2],
 [0, 21, 22]]
46
[1, 2, 3]
[0, 21, 22]
from the 0: }
25"
    has "$err" "undeclared identifier 'undeclared'"
    has "$err" "needs sizes of 0 or more"
    has "$err" "a bracket or a quote has no partner"
    lacks "$err" "restoring the session"
    has "$err" "the input ends in the middle of a statement"
}

test_definitions_are_replaced() {
    exits 1 timeout 300 "$lambent" repl <<'END'
int f(int x) { return x + 1; }
int g(int x) { return 2 * f(x); }
int f(int y) { return y + 10; }
g(1)
int f(int y) { return typo; }
float f(float) { return 0.5f; }
g(1) + f(1.0f)
Array<int> a(1000000), b(1);
auto body = [&](Index i) { a[i] = i; };
Array<int> a(3);
launch(3, body);
Array<int> a = a * 2
a
stats().live_bytes < 1000000
auto& same = b;
double b = 0.25
same
const int n = 2
std::array<int, n>{7}
struct P { int x, y; };
LAMBENT_STRUCT(P, x, y);
P operator+(P p, P q) { return {f(p.x), q.y}; }
int first(P p) { return p.y; }
int first(P p) { return p.x; }
first(P{1, 2} + P{3, 4})
bool odd(int k);
bool even(int k) { return k == 0 || odd(k - 1); }
bool odd(int k) { return k != 0 && even(k - 1); }
even(10)
bool even(int k) { return k != 0 && odd(k - 1); }
odd(9)
std::string f = "no function";
g(1)
END
    is "$out" "22
22.5
[0, 2, 4]
true
[0]
[7, 0]
11
true
false
22"
    is "$(grep ^lambent: <<<"$err")" "lambent: f now has 2 overloads, since their parameters differ
lambent: same still uses the earlier b
lambent: \`P operator+\` still uses the earlier f
lambent: g still uses the earlier f"
}

test_no_input_loses_the_variables() {
    exits 1 timeout 300 "$lambent" repl <<'END'
Array<int> a(3);
launch(3, [&](Index i) { a[i] = typo; });
launch(3, [&](Index i) { a[i] = i; });
const pid_t first = getpid();
int undefined(int);
undefined(1)
#include <absent.hpp>
auto b = load<float>("absent.npy");
b
int* nowhere = nullptr;
*nowhere = 1;
int endless(int n) { return endless(n + 1) + 1; }
endless(0)
int typed = 0; std::cin >> typed;
#define report 1
fork();
first == getpid()
std::abort();
a
END
    is "$out" "true
[0, 1, 2]"
    has "$err" "input 2:1:33: error: use of undeclared identifier 'typo'"
    has "$err" "undefined(int) is declared, but is defined nowhere"
    has "$err" 'load() at input 8:1 cannot read "absent.npy"'
    is "$(grep -c "that crashed: Segmentation fault" <<<"$err")" 2
    is "$(grep -c "restoring the session" <<<"$err")" 1
    lacks "$err" lambent_
}

test_help_and_time() {
    exits 1 timeout 300 "$lambent" repl <<'END'
int runs = 0;
help
help sum
HELP array::Slice
help $if
help(save)
help runs
help slise
time std::cout << "run " << ++runs << '\n';
runs > 3
time(nullptr) > 0
Array<float> a(1)
time a + 1
stats().launches > 3
END
    for name in Array launch shared fft save_image; do has "${out%%sum, in*}" " $name"; done
    has "$out" "The sum of the elements"
    has "$out" "Array::slice, in <lambent/array.hpp>"
    has "$out" "A branch on the device"
    has "$out" "void save(const std::filesystem::path& path, const E& source)"
    has "$out" "int runs = 0;"
    is "$err" 'lambent: there is no help for "slise"; try size, slice, slope'
    is "$(grep -c "^run " <<<"$out")" 1
    is "$(grep -c "the median of" <<<"$out")" 2
    is "$(grep -c "^true" <<<"$out")" 3
}

on_opencl() {
    exits 0 "$lambent" devices --json
    grep -q '"name": *"opencl"' <<<"$out" || skip "it takes an OpenCL device"
    exits 0 env LAMBENT_DEVICE=opencl POCL_KERNEL_CACHE=0 timeout 300 "$lambent" repl <<<'iota<int>(3) * 2'
    is "$out" "[0, 2, 4]"
}

test_no_interpreter() {
    exits 4 env PATH=/nonexistent "$lambent" repl </dev/null
    has "$err" "apt install clang-tools-22"
    exits 4 env LAMBENT_CLANG_REPL=true "$lambent" repl </dev/null
    has "$err" "could not load Lambent"
}

run_tests "$@"
