#pragma once

// From the launches that a program made to the forms, and the derivations, that also serve others.

#include "backends/src/shipping/compiler/targets.hpp"
#include "runtime/src/shipping/records.hpp"

namespace lambent::shipping {

/// A form that is to be compiled.
struct Order {
    Assumptions assumptions;
    std::string_view scope;
    /// Whether its schedule is for a launch that fills the device. That is right for any, and so need not be assumed.
    bool is_for_many_items = false;
};

/// The forms of a launch for a target, the most special first. The last is the general one.
std::vector<Order> forms_for(const NotedLaunch& launch, const backends::ExportTarget& target);

/// A derivation, and the launches that it would make.
struct Derived {
    dsl::Hash key;
    StoredDerivation stored;
    std::vector<NotedLaunch> launches;
};

/// The derivation that was made, and those for any size. One that cannot be made is left out.
std::vector<Derived> derivations_for(const NotedDerivation& noted);

/// What a tape asks of a launch in which nothing varies.
NotedDerivation passive_derivation(const NotedLaunch& launch);

} // namespace lambent::shipping
