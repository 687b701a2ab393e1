#include "tests/gradient/derivations.hpp"

namespace lambent::test {
namespace {

class Deriver final : public detail::Journal {
public:
    void launch(const detail::TracedLaunch& launch, detail::Body /*work*/) override {
        std::vector<jit::Givens::Array> arrays;
        for (const bool is_written : dsl::written_arrays(launch.tape)) {
            const bool is_constant = is_written || launch.arrays[arrays.size()]->layout.element_bytes < 8;
            arrays.push_back({is_constant ? jit::Fields{} : jit::Fields{{8, 0, jit::Type::f64}},
                              static_cast<std::uint32_t>(arrays.size())});
        }
        derivation = detail::derivation_for(*detail::TraceShelf().keep(launch), launch, arrays);
        REQUIRE((derivation->gathering || derivation->reverse));
    }
    void copy(const detail::Strided& /*to*/, const detail::Strided& /*from*/, detail::HostCall /*call*/,
              detail::Body /*work*/) override {}
    void fill(const detail::Strided& /*to*/, std::string /*element*/, detail::HostCall /*call*/,
              detail::Body /*work*/) override {}
    void exchange(const detail::Strided& /*array*/, detail::HostUse /*use*/, detail::HostCall /*call*/,
                  std::function<void()> /*work*/) override {}
    void repeat(const detail::CallList& /*calls*/, detail::Body /*work*/) override {}

    std::shared_ptr<const detail::Derivation> derivation;
};

} // namespace

std::shared_ptr<const detail::Derivation> derivation_of(const std::function<void()>& body) {
    Deriver deriver;
    const detail::JournalScope derived(&deriver);
    body();
    return deriver.derivation;
}

} // namespace lambent::test
