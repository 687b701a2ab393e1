#include "runtime/src/shipping/records.hpp"

#include "runtime/src/launch/family.hpp"
#include "support/src/codec.hpp"

#include <lambent/error.hpp>

#include <zstd.h>

namespace lambent::shipping {
namespace {

// All the members of a record, so that one which is added and not named here does not compile.
#define LAMBENT_ALL(...)                                                                                               \
    auto& [__VA_ARGS__] = r;                                                                                           \
    return std::tie(__VA_ARGS__)

struct Format {
    [[noreturn]] static void refuse(const std::string& problem) {
        throw Error("a stored kernel cannot be read: " + problem);
    }

    template <class Record>
    static auto members(Record& r) {
        using Plain = std::remove_const_t<Record>;
        if constexpr (std::is_same_v<Plain, dsl::Step>) {
            LAMBENT_ALL(kind, op, type, mark, space, operands, immediate, site, block);
        } else if constexpr (std::is_same_v<Plain, dsl::Scalar>) {
            LAMBENT_ALL(type, format);
        } else if constexpr (std::is_same_v<Plain, dsl::HostNumber>) {
            LAMBENT_ALL(bits, step, origin);
        } else if constexpr (std::is_same_v<Plain, dsl::Table>) {
            auto& [elements, hash, first, size, step, number] = r;
            return std::tie(hash, first, size, step, number);
        } else if constexpr (std::is_same_v<Plain, dsl::Tape>) {
            // Conversions and blocks have been looked at before anything is stored.
            auto& [rank, steps, sites, text, numbers, tables, table_bytes, conversions, array_count, has_fine_units,
                   has_blocks, copies_bytes] = r;
            return std::tie(rank, steps, text, numbers, tables, table_bytes, array_count, has_fine_units, copies_bytes);
        } else if constexpr (std::is_same_v<Plain, detail::KeptTrace>) {
            return std::tie(r.tape, r.name, r.math, r.bounds_check);
        } else if constexpr (std::is_same_v<Plain, detail::DerivedTrace>) {
            return std::tie(r.tape, r.name, r.math, r.bounds_check, r.arrays, r.numbers);
        } else if constexpr (std::is_same_v<Plain, detail::DerivedTrace::Array>) {
            LAMBENT_ALL(part, original, writes, type);
        } else if constexpr (std::is_same_v<Plain, detail::Derivation>) {
            auto& [bindings, reads, writes, varied, is_repeatable, silent, logging, gathering, survey, reverse,
                   gathering_size, reverse_domain, columns, covered, log_word, known_log_depth, deepest_log] = r;
            return std::tie(bindings, reads, writes, varied, is_repeatable, silent, logging, gathering, survey, reverse,
                            gathering_size, reverse_domain, columns, covered, log_word, known_log_depth);
        } else if constexpr (std::is_same_v<Plain, jit::Givens::Array>) {
            LAMBENT_ALL(varied, group, distance, is_tangled, is_dense, bytes);
        } else if constexpr (std::is_same_v<Plain, jit::Givens::Crowd>) {
            LAMBENT_ALL(members, has_warps, columns, most_bytes, has_slow_atomics, is_eager);
        } else if constexpr (std::is_same_v<Plain, jit::Field>) {
            LAMBENT_ALL(period, phase, type);
        } else if constexpr (std::is_same_v<Plain, jit::Binding>) {
            LAMBENT_ALL(from, axis, index);
        } else if constexpr (std::is_same_v<Plain, jit::Site>) {
            LAMBENT_ALL(file, line);
        } else if constexpr (std::is_same_v<Plain, detail::Domain>) {
            LAMBENT_ALL(rank, size, threads);
        } else if constexpr (std::is_same_v<Plain, detail::Layout>) {
            LAMBENT_ALL(offset, rank, element_bytes, shape, strides);
        } else if constexpr (std::is_same_v<Plain, dsl::ArrayFacts>) {
            LAMBENT_ALL(aligned, aligned_rows, unit_stride, small, aliased, short_strides);
        } else if constexpr (std::is_same_v<Plain, dsl::LaunchFacts>) {
            LAMBENT_ALL(block, small_extent, fills_device, lacks_memory, short_axes, failures, arrays);
        } else if constexpr (std::is_same_v<Plain, Assumptions>) {
            LAMBENT_ALL(constants, facts, checks_bounds);
        } else if constexpr (std::is_same_v<Plain, Needs>) {
            LAMBENT_ALL(shared_bytes, local_bytes, doubles, wide_atomics);
        } else if constexpr (std::is_same_v<Plain, NotedLaunch>) {
            LAMBENT_ALL(trace, signature, assumptions, classes);
        } else if constexpr (std::is_same_v<Plain, NotedDerivation>) {
            LAMBENT_ALL(trace, domain, layouts, arrays, is_parameter, is_steady, classes, has_run, crowd);
        } else if constexpr (std::is_same_v<Plain, Notes>) {
            LAMBENT_ALL(target, launches, derivations);
        } else {
            LAMBENT_ALL(first, second);
        }
    }
};

#undef LAMBENT_ALL

std::string compressed(std::string_view bytes, int level) {
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    const std::size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress a kernel: ") + ZSTD_getErrorName(size));
    packed.resize(size);
    return packed;
}

std::string decompressed(std::string_view packed) {
    const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > std::uint64_t{1} << 32) Format::refuse("it is not compressed as it should be");
    std::string bytes(size, '\0');
    if (const std::size_t result = ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()); result != size)
        Format::refuse(ZSTD_getErrorName(result));
    return bytes;
}

} // namespace

StoredTrace::StoredTrace(dsl::Tape traced, const LaunchOptions& options)
    : trace{std::move(traced), {}, std::string(options.name), options.math, options.bounds_check},
      lines(dsl::lines_of(trace.tape).distinct) {
    merge_sites(trace.tape);
    trace.tape.sites.clear();
}

detail::KeptTrace StoredTrace::open() const {
    detail::KeptTrace opened = trace;
    for (const jit::Site& line : lines) opened.tape.sites.push_back(detail::here(line.file.c_str(), line.line));
    opened.shape = detail::shape_of(opened.tape, opened.options());
    return opened;
}

void merge_sites(dsl::Tape& tape) {
    const dsl::Lines lines = dsl::lines_of(tape);
    for (dsl::Step& step : tape.steps) step.site = lines.numbers[step.site];
    std::vector<detail::Location> sites;
    for (std::size_t site = 0; site < tape.sites.size(); ++site) {
        if (lines.numbers[site] == sites.size()) sites.push_back(tape.sites[site]);
    }
    tape.sites = std::move(sites);
}

std::vector<detail::KeptTrace*> traces_of(detail::Derivation& derivation) {
    std::vector<detail::KeptTrace*> traces;
    if (derivation.silent) traces.push_back(&*derivation.silent);
    for (auto* derived : {&derivation.logging, &derivation.gathering, &derivation.survey, &derivation.reverse}) {
        if (*derived) traces.push_back(&**derived);
    }
    return traces;
}

template <class Record>
std::string pack(const Record& record) {
    // A program waits for its notes, and only an export for the rest.
    constexpr int level = std::is_same_v<Record, Notes> ? 1 : 9;
    if constexpr (std::is_same_v<Record, jit::Executable>) {
        return compressed(jit::encode({record}), level);
    } else {
        support::Writer<Format> writer;
        writer.put(record);
        return compressed(writer.bytes, level);
    }
}

template <class Record>
Record unpack(std::string_view bytes) {
    const std::string plain = decompressed(bytes);
    if constexpr (std::is_same_v<Record, jit::Executable>) {
        return jit::decode(plain).guess;
    } else {
        support::Reader<Format> reader(plain);
        auto record = reader.get<Record>();
        reader.require_end();
        return record;
    }
}

#define LAMBENT_INSTANTIATE(Record)                                                                                    \
    template std::string pack(const Record&);                                                                          \
    template Record unpack(std::string_view);
LAMBENT_INSTANTIATE(Notes)
LAMBENT_INSTANTIATE(Terms)
LAMBENT_INSTANTIATE(StoredDerivation)
LAMBENT_INSTANTIATE(jit::Executable)
#undef LAMBENT_INSTANTIATE

} // namespace lambent::shipping
