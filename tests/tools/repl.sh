#!/usr/bin/env bash
# `lambent repl`. Usage: repl.sh COMMAND
source "$(dirname "$0")/../support/script.sh"
lambent=$1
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
    is "$(grep -c "restoring the session" <<<"$err")" 1
    has "$err" "the input ends in the middle of a statement"
}

test_no_interpreter() {
    exits 4 env PATH=/nonexistent "$lambent" repl </dev/null
    has "$err" "apt install clang-tools-22"
    exits 4 env LAMBENT_CLANG_REPL=true "$lambent" repl </dev/null
    has "$err" "could not load Lambent"
}

run_tests
