// The file of image ids beside an embedding: for each row, a name, a tab and a hash of the image.
#pragma once

#include "core/base/string_buffer.h"
#include "data/datasets/image_set.h"

constexpr int NO_ROW = -1;

// E.ids.txt for E.npy. The caller frees it.
char *image_ids_get_path(const char *embedding_path);
// The caller frees the result's data.
StringBuffer image_ids_format(const ImageSet *images, const int *image_ids, int image_count);

// Sets `row_indices`, which has an entry for each image, to the row with the image's content or to
// NO_ROW. A line without a hash matches by name. Fails unless the file has `row_count` lines.
[[nodiscard]] bool image_ids_match_rows(const char *path, int row_count, const ImageSet *images,
                                        int *row_indices, Error *error);

// For each row, the first row whose line has the same hash. The caller frees the result.
[[nodiscard]] int *image_ids_find_first_copies(const char *path, int row_count, Error *error);
