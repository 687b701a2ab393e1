#pragma once

// All of Lambent.

#include <lambent/array.hpp>
#include <lambent/atomic.hpp>
#include <lambent/bit.hpp>
#include <lambent/block.hpp>
#include <lambent/conditions.hpp>
#include <lambent/control.hpp>
#include <lambent/device.hpp>
#include <lambent/device_info.hpp>
#include <lambent/dollar.hpp>
#include <lambent/error.hpp>
#include <lambent/graph.hpp>
#include <lambent/grid.hpp>
#include <lambent/half.hpp>
#include <lambent/host_memory.hpp>
#include <lambent/kernel.hpp>
#include <lambent/launch.hpp>
#include <lambent/math.hpp>
#include <lambent/math_mode.hpp>
#include <lambent/operators.hpp>
#include <lambent/print.hpp>
#include <lambent/queue.hpp>
#include <lambent/shape.hpp>
#include <lambent/stats.hpp>
#include <lambent/struct.hpp>
#include <lambent/thread.hpp>
#include <lambent/var.hpp>
#include <lambent/vec.hpp>
#include <lambent/view.hpp>
#include <lambent/warp.hpp>
