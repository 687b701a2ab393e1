#pragma once

// The cache as the command sees it.

#include "cache/src/entry.hpp"
#include "cache/src/folder.hpp"
#include "tools/src/json.hpp"

namespace lambent::tools {

/// The folder that the environment names. The command runs none of its code, so it may be anybody's.
cache::Folder open_cache();

enum class Condition : std::uint8_t { good, damaged, other_format };

/// "good", "damaged" or "other format"
std::string name_of(Condition condition);

/// A file, and what was learnt by reading it.
struct Item {
    cache::File file;
    Condition condition = Condition::good;
    std::string problem{};
    cache::Summary summary{}; ///< Of a good kernel.
    std::string build{};      ///< Of a good kernel or good traces, if all of the file was read.
};

/// Each kernel, from the first bytes of its file.
std::vector<Item> list_kernels(const cache::Folder& folder);

/// Each file of every kind, with all of it read and checked. One that is being written counts as good.
std::vector<Item> examine_files(const cache::Folder& folder);

/// Whether a kernel has this name, or is launched at this FILE:LINE.
bool is_called(const std::string& name, const jit::Site& site, const std::string& wanted);

/// Whether the text is part of its name or its line, in any case.
bool has_pattern(const std::string& name, const jit::Site& site, const std::string& pattern);

/// "cuda" stands for every CUDA device or target, and "cuda:0" for the first device, whose own name has no number.
bool is_for(const std::string& device, const std::string& given);

struct Found {
    Item item;
    cache::Entry entry;
};

/// The entry that a name, a FILE:LINE or the start of a key stands for; of a kernel's several, the last compiled.
/// Without anything wanted, the last compiled of all. Throws Failure if there is none, or it cannot be read.
Found find_entry(const cache::Folder& folder, const std::optional<std::string>& wanted);

/// Its key, its kernel and its device, as a heading.
std::string title_of(const Found& found);

/// What `ls` and `show` both say.
json::Object to_json(const Item& item);

/// The time, as File::used has it, that many seconds ago.
std::int64_t seconds_ago(double seconds);

} // namespace lambent::tools
