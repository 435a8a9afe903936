// The readers of the data sets that have their own format. Each one is a DatasetKind's `read`.
#pragma once

#include "data/datasets/dataset.h"

[[nodiscard]] bool cifar10_read_dataset(Dataset *dataset, const char *directory, Error *error);
[[nodiscard]] bool cifar100_read_dataset(Dataset *dataset, const char *directory, Error *error);
[[nodiscard]] bool idx_read_dataset(Dataset *dataset, const char *directory, Error *error);
[[nodiscard]] bool tiny_imagenet_read_dataset(Dataset *dataset, const char *directory,
                                              Error *error);

// These parse single files and append their images to `dataset`, which then points into the bytes.
[[nodiscard]] bool cifar_parse(Dataset *dataset, ByteView file, Error *error);
[[nodiscard]] bool idx_parse(Dataset *dataset, ByteView image_file, ByteView label_file,
                             Error *error);
