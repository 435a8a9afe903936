// The files of one commit of a hub model, from the cache of Hugging Face's client or from the hub.
#pragma once

#include "data/remote/hub_name.h"
#include "data/remote/model_cache.h"

// Starts as {}.
typedef struct {
    Digest commit;                        // empty if the server reports none
    ByteView contents[CACHED_FILE_COUNT]; // `data` is nullptr for a file that it does not have
    bool is_resolved[CACHED_FILE_COUNT];  // the file has been read, or is known not to be needed
    AllocationList allocations;
} HubSnapshot;

void hub_snapshot_deinit(HubSnapshot *snapshot);

// Reads the intact files that the client has cached, if the weights are among them.
void hub_snapshot_read_client_cache(HubSnapshot *snapshot, const HubName *name);
// The name of the first file that is not resolved, or nullptr.
const char *hub_snapshot_find_unresolved_file(const HubSnapshot *snapshot);
// Resolves the remaining files.
[[nodiscard]] bool hub_snapshot_download(HubSnapshot *snapshot, const HubName *name, Error *error);
