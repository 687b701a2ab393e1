#pragma once

// The expansion of tiles for tensor cores. expansion.cpp plans it, products.cpp multiplies, transfers.cpp copies
// between global and shared memory, and pipelines.cpp does that ahead of a loop's rounds.

#include "backends/src/cuda/compiler/tiles/cores.hpp"
#include "jit/src/loops.hpp"
#include "jit/src/passes/tiles/spread.hpp"
#include "jit/src/schedule.hpp"

namespace lambent::backends::cuda {

using jit::TileExtents;
using jit::tiles::Position;
using jit::tiles::Staged;

inline constexpr int first_with_cores = 80;
/// The one capability with instructions for groups of warps, which later ones lack.
inline constexpr int hopper = 90;
inline constexpr int group_warps = 4;

/// What a product's factors are to the tensor cores, if those may take them.
std::optional<Factors> factors_of(const jit::Kernel& kernel, Value product);

/// Whether the warps, laid out so, make groups whose rows every product that could use them fills.
bool suits_groups(const jit::Kernel& kernel, int warps_across);

class CoreExpansion final : public jit::tiles::Spread {
public:
    CoreExpansion(jit::Kernel& kernel, int capability, const jit::Schedule& schedule, std::int64_t shared_bytes,
                  Cores& cores);

    bool is_pipelined() const;

private:
    /// How a factor gets to the tensor cores.
    enum class Way : std::uint8_t {
        registers, ///< It is in them already.
        staged,    ///< Through shared memory, at the product.
        kept,      ///< Through shared memory, once before the loop.
        streamed,  ///< Through the loop's pipeline.
    };

    struct Supply {
        Factor factor{};
        Way way = Way::staged;
        bool is_direct = false; ///< It is a load that can be copied as it is, 16 bytes at a time.
        Staged staged{};
        int offset = 0; ///< Within a stage.
    };

    struct Product {
        Factors factors = Factors::half;
        bool is_by_groups = false;
        std::array<Supply, 2> supplies{};
    };

    struct Pipeline {
        std::vector<Supply*> kept{}, streams{};
        std::vector<Value> guards{}; ///< The `if`s that leave the loop, and whose conditions can be foreseen.
        Value first_load = jit::no_value;
        bool is_bulk = false;
        Value overlapped = jit::no_value; ///< A product that runs on into the next round.
        int stage_bytes = 0;

        int top_before = 0, first_byte = 0, signals = 0;
        std::uint32_t slots = 0; ///< Of the next two.
        Term stage{}, parity{};
    };

    /// The new value of an old one, now or in some round of a loop.
    using Evaluation = std::function<Term(Value)>;

    void plan_product(Value product);
    Supply plan_supply(Value product, int side, Factors factors) const;
    void shape_supply(Supply& supply, bool is_by_groups, int side) const;
    void begin() override;
    void pass_on(Value value) override;
    Value fold_pair(jit::Fold fold, Value a, Value b) override;
    bool has_shuffles() const override { return original.block_threads() % jit::warp_size == 0; }

    void multiply(Value product) override;
    std::array<Value, 4> register_fragment(const Product& plan, int chunk, int step);
    std::array<Value, 4> shared_fragment(const Product& plan, int side, int extent, int chunk, int step);
    void multiply_by_warps(const Product& plan, const jit::TileForm& form, Values& sums);
    void multiply_by_groups(const Product& plan, const jit::TileForm& form, Values& sums, bool overlaps);

    std::optional<int> direct_axis(Value access) const;
    bool is_bulk(Value access, int major) const;
    void copy_directly(const Supply& supply, const Evaluation& evaluate);
    void for_each_box(Value access, const Staged& staged, const Evaluation& evaluate,
                      const std::function<void(const TensorMap&, const Coordinates&, Term)>& copy);
    void supply_now(std::span<Supply* const> supplies);
    void store(Value store) override;

    void plan_pipeline(Value loop, Pipeline& pipeline);
    bool is_foreseeable(Value loop, Value value, bool may_change, int depth = 16) const;
    bool may_stream(Value loop, const Pipeline& pipeline, const Supply& supply) const;
    bool may_overlap(Value loop, Value product) const;
    Term foresee(Value loop, Value value, int rounds, bool from_start, std::map<Value, Value>& known);
    int rounds_ahead(const Pipeline& pipeline) const;
    void request(Value loop, Term stage, int rounds, bool from_start);
    void start_pipeline(Value loop);
    void advance_pipeline(Value loop);
    void drain_pipeline(Value leave);
    void before_edge(Value edge) override;
    void after_merge(Value point) override;

    const int capability_;
    const jit::Schedule schedule_;
    Cores& cores_;
    const std::vector<jit::Range> ranges_;
    const jit::Loops loops_;
    std::map<Value, Product> products_;
    std::map<Value, Pipeline> pipelines_; ///< By loop.
    std::array<Term, 2> block_{};         ///< What stands for the block's x and y, if they are dealt out in bands.
    std::array<Term, 2> warp_{};          ///< Layout's, in a form that the assembler knows to be the same in all lanes.
};

} // namespace lambent::backends::cuda
