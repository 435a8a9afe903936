// Models by their Hugging Face name, downloaded into the cache.
#pragma once

#include "data/remote/hub_name.h"
#include "data/remote/model_files.h"

// `name` is a path or, if no such path exists, a hub name such as "facebook/dinov2-small". A
// failure leaves `*files` as {}.
[[nodiscard]] bool model_files_open(const char *name, ModelFiles *files, Error *error);

// Verifies the cached model. A missing or damaged one comes from the cache of Hugging Face's client
// or, unless HF_HUB_OFFLINE is set, from the hub. Returns its directory; the caller frees it.
[[nodiscard]] char *hub_fetch(const char *name, Error *error);
