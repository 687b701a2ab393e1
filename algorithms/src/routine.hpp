#pragma once

// Lets a call that has been made before play the Script of that one.

#include "algorithms/src/host.hpp"
#include "runtime/src/launch/script.hpp"

#include <lambent/reduce.hpp>

namespace lambent::algorithms {

/// One call of an algorithm. It must be given all that the algorithm is.
class Routine {
public:
    template <class... Arguments>
    Routine(HostCall call, const Destination& out, const Arguments&... arguments) : call_(call), out_(out.array) {
        require_host(call);
        add_words(call.operation, call.location.file, call.location.line);
        add(out);
        (add(arguments), ...);
    }

    /// What `work` gives, which it may not have to call.
    template <class Work>
    Strided run(const Work& work) {
        Strided result;
        const auto keep = [&] { result = work(); };
        run(Body(keep), result);
        return result;
    }

private:
    void run(Body work, Strided& result);

    void add(const Tree& tree);
    void add(const Destination& array);
    void add(const Strided& array);
    void add(const ElementType& type);
    void add(std::span<const int64_t> numbers);
    void add(std::span<const Strided> arrays);
    void add(const Axes& axes);
    void add(int64_t number) { add_words(number); }

    template <class... T>
    void add_words(T... words) {
        if (count_ + sizeof...(T) > words_.size()) {
            may_repeat_ = false;
            return;
        }
        ((words_[count_++] = (std::uint64_t)words), ...); // NOLINT: pointers and integers alike
    }

    HostCall call_;
    const Strided* out_;
    std::array<std::uint64_t, 1024> words_; ///< All that the script depends on. Only `count_` are set.
    std::size_t count_ = 0;
    boost::container::small_vector<const Node*, 16> nodes_;
    Cast cast_;
    bool may_repeat_ = true;
};

} // namespace lambent::algorithms
