#include "cache/src/disk_cache.hpp"
#include "tests/support/support.hpp"

#include <cstdlib>

using namespace lambent;

TEST_CASE("the cache is turned off by any word for off") {
    for (const char* word : {" Off ", "no", "false", "0"}) {
        setenv("LAMBENT_CACHE_SIZE", word, 1);
        CHECK(cache::configured_limit() == 0);
    }
    setenv("LAMBENT_CACHE_DIR", "off", 1);
    CHECK_HAS(test::message_of<Error>([] { cache::configured_path(); }), "LAMBENT_CACHE_SIZE=off");
    unsetenv("LAMBENT_CACHE_DIR");
}
