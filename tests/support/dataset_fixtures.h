// Small synthetic data sets in their real file formats.
#pragma once

#include "tests/support/support.h"

// MNIST's files in ./mnist, with 8 x 8 images whose class can be learned. Returns the training
// labels.
uint8_t *write_mnist_dataset(int train_count, int test_count);
void write_idx_labels(const char *path, const uint8_t *labels, int label_count);
// The six files of ./cifar-10-batches-bin, with `record_count` images in each.
void write_cifar10_dataset(int record_count);
// A 40 x 24 JPEG of noise in which `dominant_channel` (0 to 2) is brightest.
void write_color_jpeg(const char *path, int dominant_channel, int noise_seed);
