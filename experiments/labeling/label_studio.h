// What Label Studio imports. Its exports are read through label_file.h.
#pragma once

#include "experiments/labeling/class_list.h"
#include "experiments/labeling/manifest.h"

// The name of the Choices control in alba's labeling config.
#define LABEL_STUDIO_CONTROL "choice"
#define LABEL_STUDIO_LOCAL_FILES_PREFIX "/data/local-files/?d="

// The caller frees each result. URLs start at the parent of the image directory, because Label
// Studio serves only directories below its document root. An image that browsers cannot show is
// embedded as a JPEG. `image_ids` are those of `round`.
[[nodiscard]] char *label_studio_format_tasks(const ImageSet *images, const int *image_ids,
                                              const Manifest *round, Error *error);
char *label_studio_format_config(ClassList classes);
