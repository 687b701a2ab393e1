// Linked into the subject, it makes every algorithm follow a GPU's plan for any size, on whichever device is here.

#include "algorithms/src/tuning.hpp"
#include "runtime/src/launch/rehearsal.hpp"

#include <cstdlib>

namespace {

using lambent::backends::DeviceClass;

const lambent::algorithms::TuningScope scope(lambent::algorithms::portable_tuning(
    {std::getenv("SMALL_GPU") != nullptr ? DeviceClass::small_gpu : DeviceClass::large_gpu, true}));

} // namespace
