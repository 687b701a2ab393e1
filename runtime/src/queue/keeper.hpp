#pragma once

// Keeps what arrays hold now for later, and copies it only when some work is about to write over it.

#include "runtime/src/queue/submit.hpp"

#include <map>
#include <thread>

namespace lambent::detail {

/// Memory that stands for some bytes of another allocation, with the same alignment.
struct StandIn {
    /// New memory for a range of an allocation whose address is `skew` past a multiple of 16.
    static StandIn allocate(DeviceState& device, ByteRange range, int skew, HostCall call);
    /// A copy of a range of this one.
    StandIn clone(ByteRange range, HostCall call) const;

    /// An array of the other allocation, as it lies here.
    Strided view(Layout layout) const;
    Strided bytes(ByteRange range) const;

    std::shared_ptr<Allocation> allocation;
    std::int64_t shift = 0;
};

int skew_of(const Allocation& allocation);

class Keeper {
public:
    /// A range of an allocation, as it was when it was kept.
    class Piece : public std::enable_shared_from_this<Piece> {
    public:
        Piece(Keeper& keeper, std::shared_ptr<Allocation> allocation, ByteRange range);
        ~Piece();
        Piece(const Piece&) = delete;
        Piece& operator=(const Piece&) = delete;

        StandIn place() const;

    private:
        friend Keeper;

        Keeper& keeper_;
        StandIn place_;
        ByteRange range_;
        bool is_copy_ = false;
    };

    /// The allocations of one piece of work by another thread, and whether it writes to each.
    using Stranger = std::vector<std::pair<std::weak_ptr<Allocation>, bool>>;

    explicit Keeper(HostCall call);
    /// It must outlive its pieces.
    ~Keeper();
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;

    std::shared_ptr<const Piece> keep(const std::shared_ptr<Allocation>& allocation, ByteRange range);
    /// Copies what other libraries can write to unseen.
    void copy_shared_memory();

    /// The bytes of the copies, and of the arrays that only pieces keep alive. Those are counted again only once
    /// `slack` bytes have been kept since the last time.
    std::int64_t held_bytes(std::int64_t slack = 0);

    /// From now on it notes the work of all threads but this one, or of none.
    void note_strangers(bool notes);
    std::vector<Stranger> take_strangers();

    /// How many there are. While there are any, each piece of work goes to `before_work` first, with no lock held.
    static inline constinit std::atomic<int> count = 0;
    static void before_work(std::span<const ArrayUse> uses);

private:
    /// The pieces that still lie in one allocation, by their first bytes.
    struct Uncopied {
        std::multimap<std::int64_t, Piece*> pieces;
        std::int64_t longest = 0;
    };

    void copy_out(const Allocation* allocation, ByteRange range);
    void unlist(const Piece& piece);

    HostCall call_;
    std::map<const Allocation*, Uncopied> uncopied_;
    std::int64_t copied_bytes_ = 0, orphaned_bytes_ = 0, uncounted_bytes_ = 0;
    std::thread::id owner_;
    std::vector<Stranger> strangers_;
};

} // namespace lambent::detail
