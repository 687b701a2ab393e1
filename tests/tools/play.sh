#!/usr/bin/env bash
# `lambent play`. The tests of the packages play an example. Usage: play.sh COMMAND [TEST...]
source "$(dirname "$0")/../support/script.sh"
lambent=$1
shift
need jq

test_list() {
    exits 0 "$lambent" play --list --json
    json_is '.[] | select(.name == "mandelbrot") | .summary | startswith("The Mandelbrot set")' true
    json_is '[.[] | select(.summary == "")]' '[]'
    exits 3 "$lambent" play mandelbort
    has "$err" "lambent play --list"
}

test_once() {
    cat >'my $kernel.cpp' <<'END'
#include <lambent/array.hpp>
#include <lambent/launch.hpp>
#include <cstdio>
int main(int argc, char** argv) {
    lambent::Array<int> a(8);
    lambent::launch(8, [&](lambent::Index i) { a[i] = i; }, {.name = "ramp"});
    std::printf("%d %d [%s] [%s]\n", a.read(7), argc, argv[1], argv[2]);
    std::fclose(std::fopen("new.png", "w"));
    return 5;
}
END
    touch old.png
    mkdir "$work/temporary"
    exits 5 env TMPDIR="$work/temporary" "$lambent" play --once 'my $kernel.cpp' -- --help 'a; b'
    is "$out" "7 3 [--help] [a; b]"
    has "$err" "kernel ramp"
    has "$err" "picture: $(pwd -P)/new.png"
    lacks "$err" old.png
    is "$(ls -A "$work/temporary")" ""
}

test_plain_statements() {
    mkdir 'a "folder"'
    echo 'constexpr int three = 3;' >'a "folder"/mine.hpp'
    cat >'a "folder"/steps.cpp' <<'END'
#include "mine.hpp"
#define SAY_IT(x) std::cout << (x) << ' '
int n = 1;
n += 1;
Array<int> a(n);
auto ramp = [&](Index i) { a[i] = i + three; };
int total() {
    launch(n, ramp);
    return sum(a);
}
#if 0
n = 100;
#endif
if (n == 2) SAY_IT(total());
else SAY_IT("else");
do { SAY_IT(n); } while (--n);
SAY_IT(__LINE__);
launch(1, [&](Index i) { print("main() {}", i); });
launch(3, [&](Index i) { a[i] = 0; });
END
    exits 1 "$lambent" play --once 'a "folder"/steps.cpp'
    is "$out" "7 2 1 17 main() 0"
    has "$err" "out-of-bounds write in a kernel at steps.cpp:19"

    printf 'int a = 1;\n\na += nonsense;\n' >typo.cpp
    exits 1 "$lambent" play --once typo.cpp
    has "$err" "typo.cpp:3:6"
}

test_an_edited_example_is_kept() {
    echo 'int main() { return nonsense; }' >mandelbrot.cpp
    exits 1 "$lambent" play mandelbrot --once
    has "$err" nonsense
    has "$err" "mandelbrot.cpp does not build"
    is "$(<mandelbrot.cpp)" 'int main() { return nonsense; }'
    exits 4 env CXX=no-such-compiler "$lambent" play mandelbrot --once
    has "$err" "cannot run no-such-compiler"
}

test_every_save() {
    # appears TEXT waits until the player has shown it.
    appears() {
        for _ in {1..1200}; do
            if grep -qF "$1" "$work/out"; then return; fi
            sleep 0.1
        done
        fail "\"$1\" never appeared"
    }
    echo '#define WORD "first"' >'my word.hpp'
    printf '%s\n' '#include "my word.hpp"' '#include <stdio.h>' '#include <unistd.h>' \
        'int main() { puts(WORD); fflush(stdout); if (*WORD == *"endless") pause(); }' >watched.cpp
    touch "$work/out"
    "$lambent" play watched.cpp >>"$work/out" 2>&1 &
    player=$!
    trap 'kill $player 2>/dev/null || true' EXIT
    appears "waiting for a save"
    appears first
    echo '#define WORD mistake' >'my word.hpp'
    appears "watched.cpp does not build"
    echo '#define WORD "endless"' >'my word.hpp'
    appears endless
    # Saved as many editors do, and while the program is still running.
    sed 's/puts(WORD)/return puts("last"), 0/' watched.cpp >renamed
    mv renamed watched.cpp
    appears last
    kill $player
    wait $player || is $? 143
}

run_tests "$@"
