#include "jit/src/llvm/long_functions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace lambent::jit {
namespace {

// In LLVM's instructions.
constexpr int longest_block = 400;
constexpr std::size_t longest_function = 6000;
constexpr std::size_t longest_piece = 1000;
constexpr std::size_t shortest_piece = 200;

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

} // namespace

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
    for (const Blocks piece : pieces) llvm::CodeExtractor(piece).extractCodeRegion(analysis);
}

void split_long_blocks(llvm::Function& function) {
    // No pass merges a block whose address is taken.
    for (llvm::BasicBlock* block : split_blocks(function)) llvm::BlockAddress::get(block);
}

} // namespace lambent::jit
