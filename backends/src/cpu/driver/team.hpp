#pragma once

// Shares numbered tiles among threads. Each thread starts on a part of its own, which is the same from one launch to
// the next and so may still be in its cache, and then helps with the others' parts. Every part is taken in order, and
// the first thread goes through the parts in order, so the earliest tile that is not finished is always running or
// next.

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <cstdint>
#include <optional>

namespace lambent::backends::cpu {

class Team {
public:
    Team(std::int64_t first, std::int64_t last, int threads) : parts_(threads) {
        for (int thread = 0; thread < threads; ++thread) {
            parts_[thread] = {first + ((last - first) * thread / threads),
                              first + ((last - first) * (thread + 1) / threads)};
        }
    }

    /// One thread's way through the tiles.
    class Member {
    public:
        Member(Team& team, std::size_t thread) : team_(team), part_(thread), parts_left_(team.parts_.size()) {}

        std::optional<std::int64_t> take() {
            for (; parts_left_ > 0; --parts_left_, part_ = (part_ + 1) % team_.parts_.size()) {
                Part& part = team_.parts_[part_];
                const std::atomic_ref next(part.next);
                if (next.load(std::memory_order_relaxed) >= part.end) continue;
                if (const std::int64_t tile = next.fetch_add(1, std::memory_order_relaxed); tile < part.end)
                    return tile;
            }
            return std::nullopt;
        }

    private:
        Team& team_;
        std::size_t part_, parts_left_;
    };

private:
    struct Part {
        std::int64_t next = 0, end = 0;
        std::array<char, 112> apart{}; ///< Processors fetch cache lines in pairs.
    };

    boost::container::small_vector<Part, 16> parts_;
};

} // namespace lambent::backends::cpu
