// One pass: a block takes a few lines into shared memory, and transforms them there in place, by decimation in
// frequency. The first stage leaves as many parts as its radix, each of which the later stages transform by itself. The
// results then lie in the order of their reversed digits.
//
// On a GPU many threads share a line, and the first and the last stage read and write global memory themselves. On a
// CPU each lane has a line of its own, so every twiddle is a scalar, and nothing moves between lanes.

#include "algorithms/src/fourier/lines.hpp"

#include <algorithm>

namespace lambent::algorithms::fourier {
namespace {

constexpr int most_threads = 512, usual_threads = 256;
constexpr int banks = 16; ///< Of points, for the lanes that access shared memory together.

struct Geometry {
    std::size_t axis = 0; ///< Of the lines, along which a block takes them.
    int lines = 1;        ///< Of a block.
    int threads = 1;      ///< For each line.
    int pitch = 1;        ///< Between the parts of a line. It is odd, so that parts start in different banks.
    int line_pitch = 1;   ///< On a GPU, between lines.
};

Geometry geometry_of(const Plan& plan, const Pass& pass, const Extents& lines, bool is_contiguous) {
    Geometry shape{static_cast<std::size_t>(std::ranges::max_element(lines) - lines.begin())};
    for (std::size_t axis = 0; axis < lines.size(); ++axis) shape.axis = lines[axis] >= 8 ? axis : shape.axis;
    const int parts = pass.radices[0];
    shape.pitch = (pass.length / parts) | 1;
    shape.line_pitch = parts * shape.pitch;
    shape.lines = least_lines(plan.tuning, plan.part(), is_contiguous);
    if (!plan.tuning.many_warps) return shape;

    const int most = std::min(most_threads, plan.tuning.block_threads);
    const auto bytes = static_cast<int>(plan.table.type.size);
    shape.threads = pass.length / parts;
    const auto fit = [&](int64_t count) {
        return count * (shape.line_pitch + banks) * bytes <= plan.tuning.fourier.bytes;
    };
    while (shape.lines > 1 && !fit(shape.lines)) shape.lines /= 2;
    const auto wants_more = [&] {
        return shape.lines * shape.threads < usual_threads || (!is_contiguous && shape.lines * bytes < 128);
    };
    while (wants_more() && shape.lines < lines[shape.axis] && fit(int64_t{2} * shape.lines)) shape.lines *= 2;
    while (shape.lines * shape.threads > most) shape.threads = (shape.threads + 1) / 2;
    const int stagger = is_contiguous ? shape.threads : std::max(1, banks / shape.lines);
    shape.line_pitch += (((stagger - shape.line_pitch) % banks) + banks) % banks;
    return shape;
}

class PassKernel {
public:
    PassKernel(const Plan& plan, const Pass& pass, const Extents& lines, const Geometry& shape, const Source& source,
               const Target& target)
        : pass_(pass), shape_(shape), is_gpu_(plan.tuning.many_warps), loads_along_(source.is_contiguous),
          stores_along_(target.is_contiguous), table_(plan.table), load_(source.bind()), store_(target.bind()),
          thread_(thread_number(shape.lines * shape.threads)), first_line_(lines.size()),
          extent_(parameter(lines[shape.axis])) {
        Var<unsigned> rest = block_idx().x;
        for (std::size_t axis = lines.size(); axis-- > 0;) {
            const int together = axis == shape.axis ? shape.lines : 1;
            const Var<unsigned> count =
                lines[axis] > together ? parameter<unsigned>(divide_up(lines[axis], together)) : fixed(1U);
            first_line_[axis] = operand(cast<int64_t>(rest % count) * together);
            rest /= count;
        }
        if (pass.radices.size() == 1) return;
        if (is_gpu_)
            points_.emplace(plan.table.type, shape.lines * shape.line_pitch);
        else
            columns_.emplace(plan.table.type, shape.lines * shape.line_pitch);
    }

    void run() const {
        const std::size_t stages = pass_.radices.size();
        const bool loads_first = !is_gpu_ && loads_along_ && stages > 1,
                   stores_last = !is_gpu_ && stores_along_ && stages > 1;
        if (loads_first)
            each(pass_.length / pass_.radices.back(), true,
                 [&](const Role& role, const Var<int>& j) { load_run(role, j); });
        for (std::size_t stage = 0; stage < stages; ++stage) {
            if (stage > 0 && shape_.threads > 1) sync_threads();
            each(pass_.length / pass_.radices[stage], stage == 0 ? loads_along_ : stores_along_,
                 [&](const Role& role, const Var<int>& j) {
                     stage == 0 ? first_stage(role, j, !loads_first)
                                : later_stage(role, j, stage, stage + 1 == stages && !stores_last);
                 });
        }
        if (stores_last)
            each(pass_.length / parts(), true, [&](const Role& role, const Var<int>& j) { store_run(role, j); });
    }

private:
    /// What a thread works on.
    struct Role {
        Var<int> slot; ///< The line's place in the block.
        Indices line;
    };

    int parts() const { return pass_.radices[0]; }
    int part_length() const { return pass_.length / parts(); }

    /// Shares `count` jobs of each line among its threads. `along` says whether neighbouring threads take the same
    /// line.
    void each(int count, bool along, const std::function<void(const Role&, const Var<int>&)>& work) const {
        const int threads = shape_.threads;
        Role role{threads == 1 ? thread_ : along ? thread_ / threads : thread_ % shape_.lines, first_line_};
        const Var<int> own = threads == 1 ? fixed(0) : along ? thread_ % threads : thread_ / shape_.lines;
        const Index place = as<int64_t>(first_line_[shape_.axis]) + role.slot;
        role.line[shape_.axis] = operand(place);
        LAMBENT_IF (place < extent_) {
            if (count > 2 * threads || !is_gpu_) {
                for (auto j : range(own, count, threads)) work(role, j);
            } else {
                for (int first = 0; first < count; first += threads) {
                    guard(
                        first + threads <= count, [&] { return own + first < count; },
                        [&] { work(role, own + first); });
                }
            }
        }
    }

    Value shared_at(const Role& role, const Var<int>& address) const {
        return is_gpu_ ? (*points_)((role.slot * shape_.line_pitch) + address)
                       : (*columns_)[(address * shape_.lines) + role.slot];
    }

    /// Where a result of the later stages before `end` lies in its part, in units of their span.
    Var<int> reversed(Var<int> frequency, std::size_t end) const {
        Var<int> place;
        for (std::size_t stage = 1; stage < end; ++stage) {
            const int radix = pass_.radices[stage];
            place = (place * radix) + (stage + 1 < end ? frequency % radix : frequency);
            frequency /= radix;
        }
        return place;
    }

    Point twiddled(const Point& point, std::size_t stage, int result, int span, const Var<int>& offset) const {
        return result == 0 || span == 1
                   ? point
                   : point * Point(copied(table_(offset + (pass_.twiddles[stage] + ((result - 1) * span)))));
    }

    void first_stage(const Role& role, const Var<int>& j, bool loads) const {
        std::vector<Point> points;
        points.reserve(parts());
        for (int k = 0; k < parts(); ++k) {
            points.push_back(loads ? load_(role.line, j + (k * part_length()))
                                   : Point(copied(shared_at(role, j + (k * shape_.pitch)))));
        }
        points = butterfly(points);
        for (int k = 0; k < parts(); ++k) {
            if (pass_.radices.size() == 1)
                store_(role.line, fixed<int64_t>(k), points[k]);
            else
                set(shared_at(role, j + (k * shape_.pitch)), twiddled(points[k], 0, k, part_length(), j).parts());
        }
    }

    void later_stage(const Role& role, const Var<int>& j, std::size_t stage, bool stores) const {
        const int radix = pass_.radices[stage], in_part = part_length() / radix;
        int span = 1;
        for (std::size_t later = stage + 1; later < pass_.radices.size(); ++later) span *= pass_.radices[later];
        // Neighbouring threads take different parts, and one thread finishes a part while that is in its cache.
        const bool by_part = is_gpu_ || stores;
        const Var<int> part = by_part ? j % parts() : j / in_part, number = by_part ? j / parts() : j % in_part;
        const Var<int> offset = number % span;
        const Var<int> first =
            (part * shape_.pitch) + ((stores ? reversed(number, stage) : number / span) * (span * radix)) + offset;
        std::vector<Point> points;
        points.reserve(radix);
        for (int k = 0; k < radix; ++k) points.emplace_back(copied(shared_at(role, first + (k * span))));
        points = butterfly(points);
        for (int k = 0; k < radix; ++k) {
            if (stores)
                store_(role.line, j + (k * (pass_.length / radix)), points[k]);
            else
                set(shared_at(role, first + (k * span)), twiddled(points[k], stage, k, span, offset).parts());
        }
    }

    // Lanes move runs of neighbours together, which shuffles then turn into vectors.

    void load_run(const Role& role, const Var<int>& j) const {
        const int run = pass_.radices.back(), runs = part_length() / run;
        const Var<int> first = (j / runs * shape_.pitch) + (j % runs * run);
        std::vector<Point> points;
        points.reserve(run);
        for (int k = 0; k < run; ++k) points.push_back(load_(role.line, cast<int64_t>(j * run) + k));
        for (int k = 0; k < run; ++k) set(shared_at(role, first + k), points[k].parts());
    }

    void store_run(const Role& role, const Var<int>& j) const {
        const Var<int> place = reversed(j, pass_.radices.size());
        std::vector<Point> points;
        points.reserve(parts());
        for (int k = 0; k < parts(); ++k) points.emplace_back(copied(shared_at(role, place + (k * shape_.pitch))));
        for (int k = 0; k < parts(); ++k) store_(role.line, cast<int64_t>(j * parts()) + k, points[k]);
    }

    const Pass& pass_;
    Geometry shape_;
    bool is_gpu_, loads_along_, stores_along_;
    Memory table_;
    Load load_;
    Store store_;
    Var<int> thread_;
    Indices first_line_;
    Index extent_;
    std::optional<Memory> points_;         ///< On a GPU.
    std::optional<SharedColumns> columns_; ///< On a CPU.
};

} // namespace

void run_pass(const Plan& plan, const Pass& pass, const Extents& lines, const Source& source, const Target& target,
              HostCall call) {
    const Geometry shape = geometry_of(plan, pass, lines, source.is_contiguous && target.is_contiguous);
    const int64_t blocks = product(lines) / lines[shape.axis] * divide_up(lines[shape.axis], shape.lines);
    launch_blocks(blocks, shape.lines * shape.threads, call,
                  [&] { PassKernel(plan, pass, lines, shape, source, target).run(); });
}

} // namespace lambent::algorithms::fourier
