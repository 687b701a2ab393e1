// Kernels so long or so deep that they are compiled in another way, against `check`.

#include <lambent/lambent.hpp>

#include <doctest/doctest.h>

#include <functional>

using namespace lambent;

namespace {

using Word = Var<unsigned>;

/// Runs `body` on one word for each thread, of which the last block has a partial packet.
void compare_devices(const std::function<void(Word&)>& body) {
    const auto run = [&](const char* device) {
        const Array<unsigned> words = iota<unsigned>(2 * 75, Device(device)) * 7;
        launch(Grid{.blocks = {2}, .threads = {75}}, [&] {
            Word word = words[global_idx().x];
            body(word);
            words[global_idx().x] = word;
        });
        return words.to_vector();
    };
    CHECK(run("cpu") == run("check"));
}

void pass_round(const View<unsigned>& table, Word& word, int distance) {
    table[thread_idx().x] = word;
    sync_threads();
    word = (word * 3) + table[(thread_idx().x + distance) % 75];
    sync_threads();
}

/// An else-if chain with work after each level, so that each keeps a value of its own.
void descend(unsigned levels, const Word& key, Word& word, const std::function<void()>& innermost) {
    if (levels == 0) return innermost();
    $if (key == 2 * levels) {
        word = (word * levels) + 1;
    } else {
        const Word before = word ^ levels;
        word += 3;
        descend(levels - 1, key, word, innermost);
        word = (word * 5) + before;
    }
}

} // namespace

TEST_CASE("many barriers, in a row and in a loop") {
    compare_devices([](Word& word) {
        const auto table = shared<unsigned>(75);
        const Word block = block_idx().x + 2;
        for (int round = 0; round < 40; ++round) pass_round(table, word, round);
        for (auto turn : range(block)) {
            for (int round = 0; round < 30; ++round) pass_round(table, word, round);
            word += turn * block;
        }
    });
}

TEST_CASE("branches that nest hundreds deep") {
    compare_devices([](Word& word) {
        descend(400, Word(word), word, [&] {
            $if (word % 5 == 0) {
                $exit;
            }
        });
    });
}

TEST_CASE("hundreds of variables that live across barriers") {
    compare_devices([](Word& word) {
        const auto table = shared<unsigned>(75);
        std::vector<Word> sums(300, word);
        for (auto turn : range(block_idx().x + 2)) {
            for (Word& sum : sums) word += (sum = (sum * 3) + (word >> 3) + turn);
            pass_round(table, word, 1);
        }
        descend(300, Word(word % 700), word, [] {});
        pass_round(table, word, 2);
        for (const Word& sum : sums) word = (word * 3) + sum;
    });
}
