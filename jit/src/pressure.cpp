#include "jit/src/pressure.hpp"

#include "jit/src/regions.hpp"

#include <algorithm>

namespace lambent::jit {

Pressure find_pressure(const Kernel& kernel, const Lanes& lanes) {
    const Regions regions(kernel.code);
    std::vector<Value> last_use(kernel.code.size());
    std::vector<Value> loops;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op == Op::begin_loop) loops.push_back(value);
        if (!loops.empty() && regions.end(loops.back()) == value) loops.pop_back();
        for (const Value operand : kernel[value].inputs()) {
            const auto around = std::ranges::upper_bound(loops, operand);
            last_use[operand] = std::max(last_use[operand], around == loops.end() ? value : regions.end(*around));
        }
    }
    std::vector<int> deaths(kernel.code.size());
    int live = 0;
    Pressure most;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        live -= deaths[value];
        if (kernel[value].type == Type::none || lanes.shapes[value].is_strided() || last_use[value] == 0) continue;
        ++deaths[last_use[value]];
        if (++live > most.values) most = {live, value};
    }
    return most;
}

} // namespace lambent::jit
