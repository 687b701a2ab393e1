#pragma once

#include "bench/kernels/problem.hpp"

namespace bench {

/// A problem's arrays in a peer's own memory, and its kernel there.
struct Setup {
    /// One for each block size. They own the memory and the code.
    std::vector<Version> candidates;
    /// Fills the output with the problem's filler.
    std::function<void()> clear;
    std::function<void(std::span<std::byte>)> read;
    double compile_seconds = 0; ///< From source to loaded code, for all the candidates.
};

/// Another way of running the kernels.
struct Peer {
    std::string name;
    /// Builds the kernel for these shapes. There are no candidates if the peer has nothing to show for this problem.
    std::function<Setup(const Problem&, std::span<const Shape>)> set_up;
    bool aside = false;
};

/// What the peers are wanted for.
enum class Purpose { running, compiling };

/// The chosen peers that run on the same hardware as the session's device. It reports those that are missing.
std::vector<Peer> peers_of(Session& session, Purpose purpose = Purpose::running);

/// Adds each peer's version, at its best block size, with its result checked.
void add_versions(Session& session, const std::vector<Peer>& peers, const Problem& problem,
                  std::vector<Version>& versions);

/// The text of a file in kernels/, such as "opencl/triad.cl". The program carries them all.
std::string_view source_of(const std::string& path);

/// C++ that calls a function with `ARRAY(0)`, `ARRAY(1)` and so on, and then `NUMBER(type, value)` for each number.
std::string call_of(const Problem& problem, const std::string& function);

using OpenMPEntry = void (*)(void**);

/// Compiles C++ for this processor, loads it, and returns its function `entry`.
OpenMPEntry build_openmp(const std::string& source, const std::string& flag = "-O3");

void add_openmp_peers(Session& session, std::vector<Peer>& peers);
void add_opencl_peers(Session& session, std::vector<Peer>& peers, Purpose purpose);
void add_cuda_peers(Session& session, std::vector<Peer>& peers, Purpose purpose);

} // namespace bench
