#include "jit/src/llvm/long_functions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <algorithm>

namespace lambent::jit {
namespace {

// In LLVM's instructions.
constexpr int longest_block = 400;
constexpr std::size_t longest_function = 6000;
constexpr std::size_t longest_piece = 1000;
constexpr std::size_t shortest_piece = 200;
constexpr std::ptrdiff_t long_way = 1000;

/// More values than this, all alive over a long way, are a crowd.
constexpr std::ptrdiff_t crowd = 256;

/// Gives the new blocks.
std::vector<llvm::BasicBlock*> split_blocks(llvm::Function& function) {
    std::vector<llvm::BasicBlock*> made;
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
        // From the end, so that each instruction moves once.
        for (auto count = std::distance(block.getFirstNonPHIIt(), block.end()); count > longest_block * 3 / 2;
             count -= longest_block - 1) {
            const auto first = std::prev(block.end(), longest_block);
            if (llvm::isa<llvm::AllocaInst>(*first)) break;
            made.push_back(block.splitBasicBlock(first));
        }
    }
    return made;
}

using Blocks = llvm::ArrayRef<llvm::BasicBlock*>;
using Positions = llvm::DenseMap<llvm::BasicBlock*, std::size_t>;

/// The longest run of blocks from `first` that is entered only there and has the size of a piece, or none.
Blocks find_piece(Blocks order, const Positions& positions, std::size_t first) {
    Blocks piece;
    std::size_t length = 0;
    std::size_t latest_source = first;
    for (std::size_t last = first; last < order.size() && !llvm::succ_empty(order[last]); ++last) {
        length += order[last]->size();
        if (length > longest_piece) break;
        for (llvm::BasicBlock* source : llvm::predecessors(order[last])) {
            if (last == first) break;
            if (positions.lookup(source) < first) return piece;
            latest_source = std::max(latest_source, positions.lookup(source));
        }
        if (latest_source <= last && length >= shortest_piece) piece = order.slice(first, last + 1 - first);
    }
    return piece;
}

/// The extractor looks at every use of each of a piece's inputs, so an input with many gets a stand-in meanwhile.
void extract(Blocks piece, const llvm::CodeExtractorAnalysisCache& analysis) {
    const llvm::SmallPtrSet<llvm::BasicBlock*, 32> inside(piece.begin(), piece.end());
    const auto needs_stand_in = [&](llvm::Value* value) {
        const auto* made = llvm::dyn_cast<llvm::Instruction>(value);
        const bool is_input = made != nullptr ? !inside.contains(made->getParent()) : llvm::isa<llvm::Argument>(value);
        return is_input && value->hasNUsesOrMore(longest_piece);
    };
    llvm::BasicBlock& entry = piece.front()->getParent()->getEntryBlock();
    llvm::SmallDenseMap<llvm::Value*, llvm::Instruction*> stand_ins;
    for (llvm::BasicBlock* block : piece) {
        for (llvm::Instruction& instruction : llvm::make_range(block->getFirstNonPHIIt(), block->end())) {
            for (llvm::Use& use : instruction.operands()) {
                const auto [known, is_new] = stand_ins.try_emplace(use.get(), nullptr);
                if (is_new && needs_stand_in(use)) {
                    known->second = new llvm::FreezeInst(use, "", entry.getTerminator()->getIterator());
                }
                if (known->second != nullptr) use.set(known->second);
            }
        }
    }
    llvm::CodeExtractor(piece).extractCodeRegion(analysis);
    for (const auto& [input, stand_in] : stand_ins) {
        if (stand_in == nullptr) continue;
        stand_in->replaceAllUsesWith(stand_in->getOperand(0));
        stand_in->eraseFromParent();
    }
}

/// Numbers the instructions of a function, so that each comes after those that it can be reached from without a loop.
class Numbering {
public:
    explicit Numbering(llvm::Function& function) {
        for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
            for (const llvm::Instruction& instruction : *block) numbers_.try_emplace(&instruction, numbers_.size());
        }
    }

    std::ptrdiff_t of(const llvm::Value* instruction) const { return numbers_.lookup(instruction); }
    std::ptrdiff_t of(const llvm::Use& use) const {
        const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
        return of(phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : use.getUser());
    }

private:
    llvm::DenseMap<const llvm::Value*, std::ptrdiff_t> numbers_;
};

/// The stretches of a function over which some values are alive.
class Lives {
public:
    void add(std::ptrdiff_t first, std::ptrdiff_t last) { changes_.insert(changes_.end(), {{first, 1}, {last, -1}}); }

    bool is_crowded() {
        std::ranges::sort(changes_);
        std::ptrdiff_t alive = 0;
        return std::ranges::any_of(changes_, [&](const auto& change) { return (alive += change.second) > crowd; });
    }

private:
    std::vector<std::pair<std::ptrdiff_t, int>> changes_;
};

} // namespace

std::vector<llvm::AllocaInst*> take_crowded_variables(llvm::Function& function,
                                                      std::vector<llvm::AllocaInst*>& variables) {
    if (std::ssize(variables) <= crowd) return {};
    const Numbering numbering(function);
    Lives lives;
    std::vector<llvm::AllocaInst*> lasting, brief;
    for (llvm::AllocaInst* variable : variables) {
        std::ptrdiff_t first = PTRDIFF_MAX, last = 0;
        for (const llvm::Use& use : variable->uses()) {
            first = std::min(first, numbering.of(use));
            last = std::max(last, numbering.of(use));
        }
        const bool lasts = last - first > long_way;
        if (lasts) lives.add(first, last);
        (lasts ? lasting : brief).push_back(variable);
    }
    if (!lives.is_crowded()) return {};
    variables = std::move(brief);
    return lasting;
}

std::vector<LateUses> crowded_values(llvm::Function& function) {
    if (function.getInstructionCount() <= long_way) return {};
    const Numbering numbering(function);
    Lives lives;
    std::vector<LateUses> lasting;
    for (llvm::BasicBlock& block : function) {
        for (llvm::Instruction& instruction : block) {
            if (llvm::isa<llvm::AllocaInst>(instruction)) continue;
            const std::ptrdiff_t first = numbering.of(&instruction);
            std::ptrdiff_t last = first;
            LateUses late{&instruction, {}};
            for (llvm::Use& use : instruction.uses()) {
                last = std::max(last, numbering.of(use));
                if (numbering.of(use) - first > long_way) late.uses.push_back(&use);
            }
            if (late.uses.empty()) continue;
            lives.add(first, last);
            lasting.push_back(std::move(late));
        }
    }
    if (!lives.is_crowded()) lasting.clear();
    return lasting;
}

void promote_variables(llvm::Function& function, std::span<llvm::AllocaInst* const> variables) {
    struct Uses {
        llvm::SmallVector<llvm::StoreInst*> last_stores; ///< Of each block.
        llvm::SmallVector<llvm::LoadInst*> early_loads;  ///< Those with no store before them in their block.
    };
    llvm::DenseMap<llvm::Value*, Uses> uses;
    for (llvm::AllocaInst* variable : variables) uses[variable];

    for (llvm::BasicBlock& block : function) {
        for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
            const auto found = uses.find(llvm::getLoadStorePointerOperand(&instruction));
            if (found == uses.end()) continue;
            auto& [stores, loads] = found->second;
            const bool is_stored = !stores.empty() && stores.back()->getParent() == &block;
            if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
                if (is_stored) stores.pop_back_val()->eraseFromParent();
                stores.push_back(store);
            } else if (is_stored) {
                instruction.replaceAllUsesWith(stores.back()->getValueOperand());
                instruction.eraseFromParent();
            } else {
                loads.push_back(llvm::cast<llvm::LoadInst>(&instruction));
            }
        }
    }

    for (llvm::AllocaInst* variable : variables) {
        const auto& [stores, loads] = uses[variable];
        llvm::SSAUpdater updater;
        updater.Initialize(variable->getAllocatedType(), "");
        for (llvm::StoreInst* store : stores) updater.AddAvailableValue(store->getParent(), store->getValueOperand());
        // The updater may still hand out a load that has been replaced, so none is replaced until all are resolved.
        llvm::SmallVector<llvm::WeakTrackingVH> values;
        for (llvm::LoadInst* load : loads) values.emplace_back(updater.GetValueInMiddleOfBlock(load->getParent()));
        for (const auto [load, value] : llvm::zip(loads, values)) load->replaceAllUsesWith(value);
        while (!variable->use_empty()) variable->user_back()->eraseFromParent();
        variable->eraseFromParent();
    }
}

void outline_pieces(llvm::Function& function) {
    if (function.getInstructionCount() <= longest_function) return;
    split_blocks(function);
    const llvm::ReversePostOrderTraversal traversal(&function);
    const std::vector<llvm::BasicBlock*> order(traversal.begin(), traversal.end());
    Positions positions;
    for (std::size_t position = 0; position < order.size(); ++position) positions[order[position]] = position;

    std::vector<Blocks> pieces;
    for (std::size_t first = 1; first < order.size();) {
        const Blocks piece = find_piece(order, positions, first);
        if (!piece.empty()) pieces.push_back(piece);
        first += std::max<std::size_t>(piece.size(), 1);
    }
    const llvm::CodeExtractorAnalysisCache analysis(function);
    for (const Blocks piece : pieces) extract(piece, analysis);
}

void split_long_blocks(llvm::Function& function) {
    // No pass merges a block whose address is taken.
    for (llvm::BasicBlock* block : split_blocks(function)) llvm::BlockAddress::get(block);
}

} // namespace lambent::jit
