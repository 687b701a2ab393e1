#include "runtime/src/shipping/file.hpp"

#include "support/src/codec.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace lambent::shipping {
namespace {

constexpr std::size_t header_bytes = magic.size() + (2 * sizeof(std::int64_t)) + sizeof(dsl::Hash);

struct Damage {
    std::string problem;
};

struct Format {
    [[noreturn]] static void refuse(const std::string& problem) { throw Damage{problem}; }

    /// In the order in which a file has them.
    template <class Record>
    static auto members(Record& r) {
        using Plain = std::remove_const_t<Record>;
        if constexpr (std::is_same_v<Plain, jit::Site>) {
            return std::tie(r.file, r.line);
        } else if constexpr (std::is_same_v<Plain, Target>) {
            return std::tie(r.name, r.kind.backend, r.kind.variety);
        } else if constexpr (std::is_same_v<Plain, Form>) {
            return std::tie(r.target, r.code, r.scope, r.figures, r.terms);
        } else if constexpr (std::is_same_v<Plain, Kernel>) {
            return std::tie(r.name, r.site, r.signature, r.forms, r.refusals);
        } else {
            return std::tie(r.build, r.targets, r.kernels, r.derivations, r.codes);
        }
    }
};

void require_magic(std::string_view start, const std::string& origin) {
    if (start.empty() || !magic.starts_with(start.substr(0, magic.size()))) {
        throw Unreadable(origin, fmt::format("it {}; name a file that `lambent cache export` wrote",
                                             start.empty() ? "is empty" : "is no export"));
    }
}

void require_places(const Export& kernels) {
    for (const auto& [key, kernel] : kernels.kernels) {
        for (const Form& form : kernel.forms) {
            if (form.target >= kernels.targets.size() || form.code >= kernels.codes.size())
                Format::refuse("it names a target or code that it lacks");
        }
    }
}

} // namespace

std::vector<std::string> target_names(const Export& kernels) {
    std::vector<std::string> names;
    for (const Target& target : kernels.targets) {
        if (std::ranges::count(names, target.name) == 0) names.push_back(target.name);
    }
    return names;
}

std::string encode(const Export& kernels) {
    support::Writer<Format> record, file{std::string(magic)};
    record.put(kernels);
    file.put(format_version);
    file.put(header_bytes + record.bytes.size());
    file.put(dsl::wide_hash(record.bytes));
    return file.bytes + record.bytes;
}

Export decode(std::string_view bytes, const std::string& origin) {
    require_magic(bytes, origin);
    try {
        support::Reader<Format> file(bytes);
        file.take(magic.size());
        if (const auto version = file.get<std::int64_t>(); version != format_version) {
            throw Unreadable(origin, fmt::format("it has format {}, and this release reads format {}; export them "
                                                 "again with this release",
                                                 version, format_version));
        }
        if (const auto size = file.get<std::uint64_t>(); size != bytes.size())
            Format::refuse(fmt::format("it has {} bytes, and should have {}", bytes.size(), size));
        if (const auto checksum = file.get<dsl::Hash>(); checksum != dsl::wide_hash(bytes.substr(header_bytes)))
            Format::refuse("its checksum is wrong");
        auto kernels = file.get<Export>();
        file.require_end();
        require_places(kernels);
        return kernels;
    } catch (const Damage& damage) {
        throw Unreadable(origin, fmt::format("the file is damaged, for {}; copy or export it again", damage.problem));
    }
}

Export read_export(const std::string& path) {
    const std::string origin = quoted(path);
    std::error_code error;
    // Opening a pipe would wait for its writer.
    if (!std::filesystem::is_regular_file(path, error)) {
        throw Unreadable(origin, (error ? error.message() : "it is no regular file") +
                                     "; name a file that `lambent cache export` wrote");
    }
    std::ifstream file(path, std::ios::binary);
    if (!file) throw Unreadable(origin, std::generic_category().message(errno));
    std::string start(magic.size(), '\0');
    start.resize(file.read(start.data(), std::ssize(start)).gcount());
    require_magic(start, origin);
    std::ostringstream bytes;
    bytes << start << file.rdbuf();
    return decode(bytes.view(), origin);
}

std::string quoted(const std::string& path) { return '"' + support::printable(path) + '"'; }

} // namespace lambent::shipping
