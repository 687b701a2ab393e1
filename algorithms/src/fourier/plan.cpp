#include "algorithms/src/fourier/plan.hpp"

#include "algorithms/src/fourier/lines.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/recording.hpp"
#include "runtime/src/queue/witness.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace lambent::algorithms::fourier {
namespace {

/// A butterfly of a prime takes its square in operations, and twice as many registers as points.
constexpr int largest_prime = 31;
/// With fewer lines than fill a vector, a CPU makes more of them by cutting up a length of at least this.
constexpr int64_t worth_cutting = 256;
constexpr std::size_t most_plans = 64;
constexpr int64_t most_kept_bytes = int64_t{256} << 20;

/// The largest first. There are none if the number has a large one.
std::vector<int64_t> small_primes_of(int64_t number) {
    std::vector<int64_t> primes;
    for (int prime = 2; prime <= largest_prime; ++prime) {
        for (; number % prime == 0; number /= prime) primes.insert(primes.begin(), prime);
    }
    if (number != 1) return {};
    return primes.empty() ? std::vector<int64_t>{1} : primes;
}

/// As few and as even factors as are each at most `limit`, or a prime. The largest is first.
std::vector<int64_t> factors_of(int64_t number, int64_t limit, std::size_t count = 1) {
    const std::vector<int64_t> primes = small_primes_of(number);
    std::vector<int64_t> factors(std::min(count, primes.size()), 1);
    for (const int64_t prime : primes) *std::ranges::min_element(factors) *= prime;
    std::ranges::sort(factors, std::greater());
    const auto fits = [&](int64_t factor) { return factor <= limit || std::ranges::count(primes, factor) != 0; };
    return std::ranges::all_of(factors, fits) ? factors : factors_of(number, limit, count + 1);
}

/// Of few kinds, so that many lengths share their kernels.
int64_t smooth_from(int64_t least) {
    const auto power = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(least));
    return power / 8 * 5 >= least ? power / 8 * 5 : power / 4 * 3 >= least ? power / 4 * 3 : power;
}

using Table = std::vector<std::complex<long double>>;

Roots add_roots(Table& table, int64_t order) {
    Roots roots{(static_cast<int>(std::bit_width<std::uint64_t>(order)) + 1) / 2, std::ssize(table)};
    for (int64_t k = 0; k < int64_t{1} << roots.shift; ++k) table.push_back(root_of_unity(k, order));
    roots.coarse = std::ssize(table);
    for (int64_t k = 0; k < order; k += int64_t{1} << roots.shift) table.push_back(root_of_unity(k, order));
    return roots;
}

Pass make_pass(Table& table, int length, int largest_radix) {
    Pass pass{length};
    for (const int64_t radix : factors_of(length, largest_radix)) {
        pass.radices.push_back(static_cast<int>(radix));
        pass.twiddles.push_back(static_cast<int>(table.size()));
        const int span = length / pass.radices.back();
        for (int64_t k = 1; k < radix && span > 1; ++k) {
            for (int offset = 0; offset < span; ++offset) table.push_back(root_of_unity(k * offset, length));
        }
        length = span;
    }
    return pass;
}

template <class T>
Strided upload(const Table& table, Device device, HostCall call) {
    const std::vector<std::complex<T>> rounded(table.begin(), table.end());
    const Array<std::complex<T>> array(rounded, device, call.location);
    return Inside::of(array);
}

/// All that a plan depends on.
struct Key {
    int64_t length, longest_whole, longest_part;
    int radix;
    Scalar part;
    Device device;
    bool is_for_any_size;

    friend bool operator==(const Key&, const Key&) = default;
};

void add_passes(Plan& plan, Table& table, const Key& key) {
    int64_t rest = plan.padded;
    for (const int64_t length :
         plan.padded <= key.longest_whole ? std::vector{rest} : factors_of(rest, key.longest_part, 2)) {
        plan.passes.push_back(make_pass(table, static_cast<int>(length), key.radix));
        if (rest > length) plan.passes.back().between = add_roots(table, rest);
        rest /= length;
    }
}

Plan make_plan(const Key& key, const Tuning& tuning, HostCall call) {
    const RecordingScope at_once(nullptr);
    const WitnessScope unseen(nullptr);
    const JournalScope unlisted(is_rehearsing() ? current_journal : nullptr);
    Plan plan{key.length, key.length};
    plan.tuning = tuning;
    Table table{1};
    if (key.is_for_any_size) {
        if (!std::has_single_bit<std::uint64_t>(key.length) || is_rehearsing())
            plan.padded = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(2 * key.length));
        plan.stages = add_roots(table, plan.padded);
    } else {
        if (small_primes_of(key.length).empty()) plan.padded = smooth_from((2 * key.length) - 1);
        add_passes(plan, table, key);
    }
    if (plan.padded != plan.length) plan.chirp = add_roots(table, 2 * plan.length);
    plan.table = {(key.part.type == Type::f32 ? upload<float> : upload<double>)(table, key.device, call),
                  point_type(key.part)};
    if (plan.padded != plan.length) plan.spectrum = chirp_spectrum(plan, call);
    return plan;
}

} // namespace

std::function<Point(const Index&)> Roots::bind(const Typed& table) const {
    return [roots = Memory(table), bits = parameter(shift), low = parameter(fine),
            high = parameter(coarse)](const Index& exponent) {
        const Index upper = exponent >> bits;
        return Point(copied(roots(low + (exponent - (upper << bits))))) * Point(copied(roots(high + upper)));
    };
}

int least_lines(const Tuning& tuning, Scalar part, bool is_contiguous) {
    constexpr int sector_bytes = 32;
    if (tuning.many_warps) return is_contiguous ? 1 : sector_bytes / (2 * bytes_of(part));
    return std::max(1, tuning.fourier.lanes * 4 / bytes_of(part));
}

std::shared_ptr<const Plan> plan_for(int64_t length, Scalar part, Usage usage, Device device, HostCall call) {
    const Tuning tuning = tuning_for(device);
    const auto longest = [&](bool is_contiguous) {
        constexpr int64_t padding = 48;
        return (tuning.fourier.bytes / (int64_t{2} * bytes_of(part) * least_lines(tuning, part, is_contiguous))) -
               padding;
    };
    const bool is_sparse = !tuning.many_warps && 2 * usage.lines <= least_lines(tuning, part, false);
    const Key key{length,
                  std::min(longest(usage.is_contiguous), is_sparse ? worth_cutting : INT64_MAX),
                  longest(false),
                  tuning.fourier.radix,
                  part,
                  device,
                  tuning.is_for_any_size};
    if (is_rehearsing()) return std::make_shared<const Plan>(make_plan(key, tuning, call));

    static std::mutex mutex;
    static std::list<std::pair<Key, std::shared_ptr<const Plan>>> latest;
    const auto is_it = [&](const auto& entry) {
        return entry.first == key && entry.second->tuning.many_warps == tuning.many_warps &&
               entry.second->tuning.block_threads == tuning.block_threads;
    };
    std::unique_lock lock(mutex);
    if (const auto known = std::ranges::find_if(latest, is_it); known != latest.end()) {
        latest.splice(latest.begin(), latest, known);
        return known->second;
    }
    lock.unlock();
    const auto plan = std::make_shared<const Plan>(make_plan(key, tuning, call));
    lock.lock();
    int64_t bytes = 0;
    std::size_t count = 0;
    std::erase_if(latest, [&](const auto& entry) {
        bytes += entry.second->spectrum.array.allocation ? entry.second->padded * 2 * bytes_of(entry.first.part) : 0;
        return ++count >= most_plans || bytes > most_kept_bytes;
    });
    return latest.emplace_front(key, plan).second;
}

} // namespace lambent::algorithms::fourier
