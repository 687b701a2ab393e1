#include "runtime/src/base/log.hpp"

#include "support/src/settings.hpp"

namespace lambent::detail {

Log log_setting() {
    constexpr const char* name = "LAMBENT_LOG";
    const std::string word = support::word_setting(name);
    if (word.empty()) return Log::warnings;
    if (word == "compile" || word == "compiles") return Log::compiles;
    if (support::is_switched_off(name)) return Log::off;
    support::reject_setting(name, "compile or off");
}

} // namespace lambent::detail
