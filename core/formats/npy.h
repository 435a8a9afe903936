// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "core/formats/array.h"
#include "core/os/file.h"

bool npy_has_magic(ByteView file);
// The array borrows `file`.
[[nodiscard]] bool npy_parse(ByteView file, Array *array, Error *error);
// Writes a row-major, little-endian array of floats or integers.
[[nodiscard]] bool npy_write(const char *path, const Array *array, Error *error);
