# Writes the source file that defines shipping::build_of_sources.
# cmake -DVERSION=... -DFILES=... -DOUTPUT=... -P Stamp.cmake
cmake_minimum_required(VERSION 3.25)

foreach(file IN LISTS FILES)
    file(SHA256 ${file} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${OUTPUT} "#include <string_view>

namespace lambent::shipping {
std::string_view build_of_sources() { return \"${VERSION}+${hash}\"; }
} // namespace lambent::shipping
")
