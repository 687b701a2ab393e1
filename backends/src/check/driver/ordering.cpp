#include "backends/src/check/driver/ordering.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lambent::backends::check {

/// A node of a binary trie without chains. Its keys agree with `key` above `bit`, which picks the child.
struct VectorClock::Node {
    std::uint64_t key = 0;
    std::uint64_t bit = 0; ///< 0 for a leaf.
    std::uint32_t time = 0;
    std::array<Tree, 2> children{};
};

std::uint32_t VectorClock::operator[](std::uint64_t key) const {
    const Node* node = root_.get();
    while (node != nullptr && node->bit != 0) node = node->children[(key & node->bit) != 0].get();
    return node != nullptr && node->key == key ? node->time : 0;
}

void VectorClock::raise(std::uint64_t key, std::uint32_t time) {
    if ((*this)[key] < time) root_ = merge(root_, std::make_shared<const Node>(Node{.key = key, .time = time}));
}

VectorClock::Tree VectorClock::merge(const Tree& a, const Tree& b) {
    if (!b || a == b) return a;
    if (!a) return b;
    if (a->bit < b->bit) return merge(b, a);

    Node node = *a;
    if (const std::uint64_t parting = std::bit_floor(a->key ^ b->key); parting > a->bit) {
        node.bit = parting;
        node.children = (a->key & parting) != 0 ? std::array{b, a} : std::array{a, b};
    } else if (a->bit == 0) {
        return a->time < b->time ? b : a;
    } else if (a->bit == b->bit) {
        node.children = {merge(a->children[0], b->children[0]), merge(a->children[1], b->children[1])};
    } else {
        Tree& child = node.children[(b->key & a->bit) != 0];
        child = merge(child, b);
    }
    if (node.children == a->children) return a;
    if (node.children == b->children) return b;
    return std::make_shared<const Node>(std::move(node));
}

namespace {

/// The clock keys of a thread, of its warp and of its block.
std::array<std::uint64_t, 3> keys_of(std::int64_t thread, int block_threads) {
    const std::int64_t in_block = thread % block_threads;
    const auto key = [](std::int64_t first, std::uint64_t level) {
        return (static_cast<std::uint64_t>(first) * 4) + level;
    };
    return {key(thread, 0), key(thread - (in_block % jit::warp_size), 1), key(thread - in_block, 2)};
}

} // namespace

Ordering::Ordering(int block_threads, bool has_fences)
    : block_threads_(block_threads), warp_barrier_time_((block_threads + jit::warp_size - 1) / jit::warp_size),
      messages_(has_fences ? block_threads : 0) {}

void Ordering::begin_block(std::int64_t block) {
    first_ = block * block_threads_;
    if (time_ == 0 && mailboxes_.empty()) return;
    time_ = barrier_time_ = 0;
    std::ranges::fill(warp_barrier_time_, 0);
    std::ranges::fill(messages_, Messages{});
}

bool Ordering::is_synchronized(const Stamp& stamp) const {
    if (stamp.thread >= first_) {
        const auto warp = (stamp.thread - first_) / jit::warp_size;
        if (stamp.time < barrier_time_) return true;
        if (warp == thread_ / jit::warp_size && stamp.time < warp_barrier_time_[warp]) return true;
    }
    if (messages_.empty() || messages_[thread_].acquired.empty()) return false;
    return std::ranges::any_of(keys_of(stamp.thread, block_threads_),
                               [&](std::uint64_t key) { return stamp.time < messages_[thread_].acquired[key]; });
}

int Ordering::distance(const Stamp& a, const Stamp& b) const {
    const auto a_keys = keys_of(a.thread, block_threads_);
    const auto b_keys = keys_of(b.thread, block_threads_);
    int level = 0;
    while (level < 3 && a_keys[level] != b_keys[level]) ++level;
    return level;
}

void Ordering::barrier() {
    barrier_time_ = ++time_;
    pool(0, block_threads_);
}

void Ordering::warp_barrier(int warp) {
    warp_barrier_time_[warp] = ++time_;
    pool(warp * jit::warp_size, std::min((warp + 1) * jit::warp_size, block_threads_));
}

void Ordering::pool(int begin, int end) {
    if (messages_.empty()) return;
    Messages all;
    for (int thread = begin; thread < end; ++thread) {
        all.acquired.join(messages_[thread].acquired);
        all.seen.join(messages_[thread].seen);
        all.released.join(messages_[thread].released);
    }
    std::fill(messages_.begin() + begin, messages_.begin() + end, all);
}

void Ordering::fence() {
    Messages& mine = messages_[thread_];
    mine.acquired.join(mine.seen);
    mine.seen = {};
    const auto [thread, warp, block] = keys_of(first_ + thread_, block_threads_);
    mine.released.join(mine.acquired);
    mine.released.raise(thread, ++time_);
    mine.released.raise(warp, warp_barrier_time_[thread_ / jit::warp_size]);
    mine.released.raise(block, barrier_time_);
}

void Ordering::atomic(const void* address, bool reads, bool writes) {
    if (messages_.empty()) return;
    Messages& mine = messages_[thread_];
    if (const auto mailbox = mailboxes_.find(address); mailbox != mailboxes_.end()) {
        // An update passes on the messages that it found. A store ends them.
        if (reads) {
            mine.seen.join(mailbox->second);
        } else {
            mailboxes_.erase(mailbox);
        }
    }
    if (writes && !mine.released.empty()) mailboxes_[address].join(mine.released);
}

} // namespace lambent::backends::check
