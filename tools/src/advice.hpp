#pragma once

#include "jit/src/remarks.hpp"

namespace lambent::tools {

/// A remark in the user's terms.
struct Advice {
    std::string cause; ///< A word for scripts, such as "bank_conflict".
    std::string label; ///< Short enough to stand beside a line of source.
    std::string problem, cure;
};

Advice advice_for(const jit::Remark& remark, const jit::Execution& execution, bool is_grid);

} // namespace lambent::tools
