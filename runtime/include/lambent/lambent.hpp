#pragma once

// All of Lambent but <lambent/fft.hpp>, <lambent/geometry.hpp>, <lambent/gradient.hpp>, <lambent/io.hpp>,
// <lambent/sparse.hpp>, <lambent/tile.hpp> and the headers for other libraries.

#include <lambent/array.hpp>
#include <lambent/atomic.hpp>
#include <lambent/bit.hpp>
#include <lambent/block.hpp>
#include <lambent/complex.hpp>
#include <lambent/conditions.hpp>
#include <lambent/control.hpp>
#include <lambent/device.hpp>
#include <lambent/device_info.hpp>
#include <lambent/dollar.hpp>
#include <lambent/error.hpp>
#include <lambent/expression.hpp>
#include <lambent/generate.hpp>
#include <lambent/graph.hpp>
#include <lambent/grid.hpp>
#include <lambent/half.hpp>
#include <lambent/histogram.hpp>
#include <lambent/host_memory.hpp>
#include <lambent/kernel.hpp>
#include <lambent/launch.hpp>
#include <lambent/launch_reduce.hpp>
#include <lambent/math.hpp>
#include <lambent/math_mode.hpp>
#include <lambent/matmul.hpp>
#include <lambent/operators.hpp>
#include <lambent/print.hpp>
#include <lambent/queue.hpp>
#include <lambent/random.hpp>
#include <lambent/reduce.hpp>
#include <lambent/scan.hpp>
#include <lambent/search.hpp>
#include <lambent/shape.hpp>
#include <lambent/shipping.hpp>
#include <lambent/sort.hpp>
#include <lambent/stats.hpp>
#include <lambent/struct.hpp>
#include <lambent/thread.hpp>
#include <lambent/var.hpp>
#include <lambent/vec.hpp>
#include <lambent/view.hpp>
#include <lambent/warp.hpp>
