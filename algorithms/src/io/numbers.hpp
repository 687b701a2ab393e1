#pragma once

// Numbers in host memory whose type is known only at run time.

#include <lambent/io.hpp>

namespace lambent::io {

using detail::Scalar;
using detail::StoredType;

/// NumPy's letter for it: b, i, u or f.
char kind_of(Scalar type);

/// Of one real or complex number.
int number_bytes(StoredType type);

/// Whether NumPy calls the cast safe.
bool casts_safely(StoredType from, StoredType to);

/// As a program writes it.
std::string name_of(StoredType type);

void widen(Scalar type, const std::byte* numbers, std::span<double> values);

/// For `count` real or complex numbers, whose cast is safe.
void convert(StoredType from, const std::byte* source, StoredType to, std::byte* target, std::int64_t count);

} // namespace lambent::io
