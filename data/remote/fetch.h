// Downloads the data sets that have a DownloadSource.
#pragma once

#include "data/datasets/dataset.h"

// Does nothing if the data set already opens. Unless `mirror_url` is nullptr, files come from
// <mirror_url>/<data set>/<file>, with the same checksums. Fails if `kind` has no download source.
[[nodiscard]] bool dataset_download(const DatasetKind *kind, const char *mirror_url,
                                    const char *data_directory, Error *error);

// Writes each regular file of `archive` into `directory` under its base name, so that no entry can
// name a path outside it.
[[nodiscard]] bool archive_unpack_flat(ByteView archive, const char *directory, Error *error);
