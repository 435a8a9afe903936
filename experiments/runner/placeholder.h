// Synthetic images in the shape of a standard data set, on which a dry run is timed when the data
// set has not been downloaded.
#pragma once

#include "core/os/temporary_directory.h"
#include "data/datasets/dataset.h"

// `directory` starts as {}, and receives the image file of a file-backed kind. The caller removes
// it after closing the data set.
[[nodiscard]] Dataset *placeholder_create_dataset(const DatasetKind *kind,
                                                  TemporaryDirectory *directory, Error *error);
