#pragma once

// What `lambent cache export` does between reading the cache and writing its file.

#include "backends/src/shipping/compiler/targets.hpp"
#include "runtime/src/shipping/file.hpp"

namespace lambent::shipping {

/// Gathers traces, and compiles each in a few forms for each target.
class Exporter {
public:
    /// Throws as backends::export_targets does. With none, it takes those of the devices that the kernels ran on.
    explicit Exporter(const std::vector<std::string>& targets);
    ~Exporter();
    Exporter(const Exporter&) = delete;
    Exporter& operator=(const Exporter&) = delete;

    /// Takes what a cache::Traces of this build holds.
    void add(std::string_view notes);

    /// A kernel that a target refuses is left out, with the reason in its `refusals`. Any other trouble is thrown.
    Export finish();

private:
    struct Work;
    std::unique_ptr<Work> work_;
};

} // namespace lambent::shipping
