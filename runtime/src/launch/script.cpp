#include "runtime/src/launch/script.hpp"

#include "runtime/src/launch/family.hpp"

#include <algorithm>

namespace lambent::detail {

std::unique_ptr<Script> Script::record(const Cast& cast, Body work, const Strided& result) {
    auto script = std::make_unique<Script>();
    script->cast_ = &cast;
    for (const Strided* array : cast.arrays) script->sources_.push_back(*array);
    {
        const WitnessScope scope(script.get());
        work.run(work.closure);
    }
    script->result_ = script->place_of(result);
    script->sources_.clear();
    return script->is_spoilt_ ? nullptr : std::move(script);
}

Script::Place Script::place_of(const Strided& array) {
    const auto source = std::ranges::find(sources_, array.allocation, &Strided::allocation);
    Place place{static_cast<std::size_t>(source - sources_.begin()), array.layout};
    if (source == sources_.end() || !array.allocation)
        is_spoilt_ = true;
    else
        place.layout.offset -= source->layout.offset;
    return place;
}

void Script::allocated(const Strided& array) {
    steps_.emplace_back(Allocate{device_of(array), array.layout});
    sources_.push_back(array);
}

void Script::zeroed(const Strided& array) { steps_.emplace_back(place_of(array)); }

void Script::expect(const Operand& number) {
    const auto found = std::ranges::find(cast_->numbers, &number);
    if (found == cast_->numbers.end()) return did_something_else();
    expected_.emplace_back(dsl::Recorder::current().tape.numbers.size(), found - cast_->numbers.begin());
}

void Script::launched(const Domain& domain, const dsl::Recorder& recorder) {
    const dsl::Tape& tape = recorder.tape;
    Launch launch{domain, tape, shape_of(tape, {}), {}, std::exchange(expected_, {})};
    for (const Strided& array : recorder.arrays) launch.places.push_back(place_of(array));
    for (const auto& [own, given] : launch.numbers) {
        is_spoilt_ |= own >= tape.numbers.size() || tape.numbers[own].bits != cast_->numbers[given]->bits;
    }
    // Any other number that has a name, and any table, may be different in the next call.
    is_spoilt_ |=
        std::ranges::count(tape.numbers, Origin::named, &dsl::HostNumber::origin) != std::ssize(launch.numbers);
    is_spoilt_ |= !tape.tables.empty();
    steps_.emplace_back(std::move(launch));
}

Strided Script::play(const Cast& cast, HostCall call) {
    boost::container::small_vector<Strided, 4> made;
    boost::container::small_vector<Strided, 8> arrays;
    const auto array_at = [&](const Place& place) {
        const Strided& source =
            place.source < cast.arrays.size() ? *cast.arrays[place.source] : made[place.source - cast.arrays.size()];
        Strided array{source.allocation, place.layout};
        array.layout.offset += source.layout.offset;
        return array;
    };
    for (auto& step : steps_) {
        if (const auto* allocate = std::get_if<Allocate>(&step)) {
            const Layout& layout = allocate->layout;
            made.push_back(
                allocate_array(allocate->device, layout.shape.data(), layout.rank, layout.element_bytes, call));
        } else if (auto* launch = std::get_if<Launch>(&step)) {
            arrays.clear();
            for (const Place& place : launch->places) arrays.push_back(array_at(place));
            for (const auto& [own, given] : launch->numbers) launch->tape.numbers[own].bits = cast.numbers[given]->bits;
            launch_again(launch->domain, launch->tape, launch->shape, {arrays.data(), arrays.size()});
        } else {
            fill_array(array_at(std::get<Place>(step)), nullptr, call);
        }
    }
    return array_at(result_);
}

} // namespace lambent::detail
