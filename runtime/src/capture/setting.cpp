// Which launch LAMBENT_CAPTURE means, and where its file goes.

#include "runtime/src/capture/take.hpp"
#include "support/src/settings.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

namespace lambent::detail {
namespace {

constexpr const char* setting_name = "LAMBENT_CAPTURE";
constexpr std::size_t most_names_shown = 12;

/// What the process has seen, so that it can say why it wrote no file.
struct Watch {
    std::mutex mutex;
    std::set<std::string> others;
    std::int64_t wanted = 0, launches = 0;
    bool met_graph = false;

    void report() {
        if (devices_are_abandoned()) return;
        const std::scoped_lock lock(mutex);
        if (wanted != 0 && launches >= wanted) return;
        std::string cause = fmt::format("no kernel of that name or line was launched. The program launched {}{}",
                                        fmt::join(others, ", "), others.size() == most_names_shown ? " and more" : "");
        if (met_graph)
            cause = "a launch in a Graph cannot be captured; launch that kernel outside it";
        else if (wanted != 0)
            cause = fmt::format("the program ended after {} of that kernel's launches", launches);
        support::tell(fmt::format("{}=\"{}\" captured nothing: {}", setting_name,
                                  support::printable(support::setting(setting_name)), cause));
    }
};

Watch& watch() {
    static Watch* const only = [] {
        std::atexit([] { watch().report(); });
        return new Watch;
    }();
    return *only;
}

/// A name is the user's text, so it may hold anything, and must neither leave the folder nor look like a flag.
std::string file_name_for(std::string name) {
    constexpr std::size_t longest = 200;
    name.resize(std::min(name.size(), longest));
    for (char& letter : name) {
        const bool is_ascii = static_cast<unsigned char>(letter) < 0x80;
        const bool is_mark = &letter != name.data() && std::string_view(" .-").find(letter) != std::string_view::npos;
        if (is_ascii && !is_mark && !support::is_word(letter)) letter = '_';
    }
    return name + ".capture";
}

/// An earlier file of that name stays whole until the new one is.
void write_file(const std::string& path, const capture::Capture& capture) {
    const std::string partial = fmt::format("{}.{}.partial", path, getpid());
    std::ofstream file(partial, std::ios::binary);
    if (file) capture::write(file, capture);
    if (file) file.close();
    std::error_code error(file ? 0 : errno, std::generic_category());
    if (!error) std::filesystem::rename(partial, path, error);
    if (!error) return;
    std::remove(partial.c_str());
    throw Error(error.message());
}

} // namespace

std::int64_t launch_to_capture(std::string_view name, Location site) {
    const std::string text = support::setting(setting_name);
    if (text.empty() || support::is_switched_off(setting_name)) return 0;
    const std::string line = dsl::describe(site);
    const auto names_it = [&](const std::string& given) {
        const std::locale& plain = std::locale::classic();
        return (!name.empty() && boost::iequals(given, boost::trim_copy(std::string(name), plain), plain)) ||
               boost::iequals(given, line, plain);
    };
    std::int64_t wanted = names_it(text) ? 1 : 0;
    if (const std::size_t colon = text.rfind(':');
        wanted == 0 && colon != std::string::npos && names_it(boost::trim_copy(text.substr(0, colon)))) {
        const std::string digits = boost::trim_copy(text.substr(colon + 1));
        const char* const end = digits.data() + digits.size();
        // "blur:x" may be the name of another kernel.
        if (const auto [stop, error] = std::from_chars(digits.data(), end, wanted); stop != end)
            wanted = 0;
        else if (wanted < 1)
            support::reject_setting(setting_name, "NAME, or NAME:N for a launch that is counted from 1");
    }
    Watch& seen = watch();
    const std::scoped_lock lock(seen.mutex);
    if (wanted != 0)
        seen.wanted = wanted;
    else if (seen.others.size() < most_names_shown)
        seen.others.insert(name.empty() ? line : '"' + support::printable(name) + '"');
    return wanted;
}

void capture_if_due(std::int64_t wanted, const Imminent& launch) {
    {
        Watch& seen = watch();
        const std::scoped_lock lock(seen.mutex);
        seen.met_graph |= current_recording != nullptr;
        if (current_recording != nullptr || ++seen.launches != wanted) return;
    }
    const std::string& name = launch.options.name;
    const std::string path = file_name_for(name.empty() ? dsl::describe(launch.tape.sites.front()) : name);
    const auto give_up = [&](std::string_view cause) {
        support::tell(fmt::format("cannot write \"{}\", which {} asks for: {}", path, setting_name, cause));
    };
    try {
        const capture::Capture capture = capture::take(launch);
        write_file(path, capture);
        support::tell(fmt::format("wrote launch {} of {} to \"{}\"", wanted, jit::describe(capture.source), path));
    } catch (const Error& error) {
        give_up(capture::problem_of(error));
    } catch (const std::bad_alloc&) {
        give_up("its arrays do not fit in the host's memory");
    }
}

} // namespace lambent::detail
