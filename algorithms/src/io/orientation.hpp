#pragma once

// A camera stores its pixels as the sensor lay, and notes in the file's Exif data how to turn them.

#include "algorithms/src/io/picture.hpp"

#include <string_view>

namespace lambent::io {

/// Exif's number for it, from 1 to 8. It is 1, upright, where a JPEG file does not say.
int orientation_of(std::string_view jpeg);

Picture upright(Picture picture, int orientation);

} // namespace lambent::io
