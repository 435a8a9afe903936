// In the client's cache, models--OWNER--MODEL/refs/REVISION holds a commit. snapshots/COMMIT/ has
// links to blobs, each named by its hash, and .no_exist/COMMIT/ marks the files that gave a 404.
#include "data/remote/hub_snapshot.h"

#include <limits.h>
#include <unistd.h>

#include "core/base/progress.h"
#include "data/remote/download.h"
#include "data/remote/hub_settings.h"

void hub_snapshot_deinit(HubSnapshot *snapshot) {
    allocation_list_deinit(&snapshot->allocations);
    *snapshot = (HubSnapshot){};
}

// Adopts `buffer`. Fails for malformed weights.
static bool add_file(HubSnapshot *snapshot, CachedFile file, StringBuffer buffer, Error *error) {
    ByteView content = {
        .data = allocation_list_add(&snapshot->allocations, buffer.data),
        .size = buffer.length,
    };
    [[gnu::cleanup(safetensors_deinit)]] Safetensors tensors = {};
    if (file == CACHED_FILE_WEIGHTS && !safetensors_parse(content, &tensors, error)) {
        return false;
    }
    snapshot->contents[file] = content;
    snapshot->is_resolved[file] = true;
    return true;
}

static Digest read_cached_commit(const char *repository_directory, const char *revision) {
    AUTO_FREE char *path = string_format("%s/refs/%s", repository_directory, revision);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    Error ignored;
    if (!file_read(path, sizeof(Digest), &content, &ignored)) {
        return digest_parse_hub_hash(revision);
    }
    content.data[strcspn(content.data, "\r\n")] = '\0';
    return digest_parse_hub_hash(content.data);
}

// Empty on a file system without links, where the snapshot has the files themselves.
static Digest read_blob_hash(const char *path) {
    char target[PATH_MAX] = "";
    bool is_link = readlink(path, target, sizeof target - 1) > 0;
    const char *slash = strrchr(target, '/');
    return is_link && slash ? digest_parse_hub_hash(slash + 1) : (Digest){};
}

static bool read_blob(HubSnapshot *snapshot, CachedFile file, const char *path, Error *error) {
    StringBuffer buffer;
    if (!file_read(path, SIZE_MAX, &buffer, error)) {
        return false;
    }
    Digest hash = read_blob_hash(path);
    if (!digest_matches_hub_hash(&hash, (ByteView){.data = buffer.data, .size = buffer.length})) {
        string_buffer_deinit(&buffer);
        return error_set_invalid_input(error, "it does not match its hash");
    }
    return add_file(snapshot, file, buffer, error);
}

static void read_cached_file(HubSnapshot *snapshot, const char *repository_directory,
                             CachedFile file) {
    AUTO_FREE char *suffix = path_join(snapshot->commit.digits, CACHED_FILE_NAMES[file]);
    AUTO_FREE char *path = string_format("%s/snapshots/%s", repository_directory, suffix);
    AUTO_FREE char *marker_path = string_format("%s/.no_exist/%s", repository_directory, suffix);
    Error error;
    if (!file_exists(path)) {
        snapshot->is_resolved[file] = file_exists(marker_path);
    } else if (!read_blob(snapshot, file, path, &error)) {
        log_warning("%s is ignored: %s", path, error.message);
    }
}

// timm's config describes the preprocessing too, so its client never requests another file.
static bool has_timm_config(const HubSnapshot *snapshot) {
    ByteView content = snapshot->contents[CACHED_FILE_CONFIG];
    OWNED(Json) *config =
        content.data ? json_parse_trusted_bytes(content.data, content.size) : nullptr;
    return json_get(config, "pretrained_cfg") || json_get(config, "architecture");
}

void hub_snapshot_read_client_cache(HubSnapshot *snapshot, const HubName *name) {
    AUTO_FREE char *cache_directory = hub_get_client_cache_directory();
    int owner_length = (int)strcspn(name->repository, "/");
    AUTO_FREE char *directory =
        string_format("%s/models--%.*s--%s", cache_directory, owner_length, name->repository,
                      name->repository + owner_length + 1);
    snapshot->commit = read_cached_commit(directory, name->revision);
    if (!*snapshot->commit.digits) {
        return;
    }
    for (CachedFile file = 0; file < CACHED_FILE_COUNT; file++) {
        read_cached_file(snapshot, directory, file);
    }
    snapshot->is_resolved[CACHED_FILE_PREPROCESSOR] |= has_timm_config(snapshot);
    if (!snapshot->contents[CACHED_FILE_WEIGHTS].data) {
        hub_snapshot_deinit(snapshot);
    }
}

const char *hub_snapshot_find_unresolved_file(const HubSnapshot *snapshot) {
    for (CachedFile file = 0; file < CACHED_FILE_COUNT; file++) {
        if (!snapshot->is_resolved[file]) {
            return CACHED_FILE_NAMES[file];
        }
    }
    return nullptr;
}

// The first response that reports a commit fixes it, so a branch that moves cannot mix two.
static bool download_model_file(HubSnapshot *snapshot, const HubName *name, CachedFile file,
                                Error *error) {
    bool has_commit = *snapshot->commit.digits;
    AUTO_FREE char *endpoint = hub_get_endpoint();
    AUTO_FREE char *url = string_format(
        "%s/%s/resolve/%s/%s", endpoint, name->repository,
        has_commit ? snapshot->commit.digits : name->escaped_revision, CACHED_FILE_NAMES[file]);
    AUTO_FREE char *token = hub_read_token();
    DownloadRequest request = {
        .url = url,
        .bearer_token = token,
        .commit = has_commit ? nullptr : &snapshot->commit,
    };
    StringBuffer buffer;
    if (!download_file(&request, &buffer, error)) {
        if (error->code == ERROR_NOT_FOUND && file == CACHED_FILE_WEIGHTS) {
            return error_add_context(error, "the revision %s does not exist, or has no %s",
                                     name->revision, MODEL_WEIGHTS_FILE);
        }
        snapshot->is_resolved[file] = error->code == ERROR_NOT_FOUND;
        return snapshot->is_resolved[file];
    }
    return add_file(snapshot, file, buffer, error) || error_add_context(error, "%s", url);
}

bool hub_snapshot_download(HubSnapshot *snapshot, const HubName *name, Error *error) {
    for (CachedFile file = 0; file < CACHED_FILE_COUNT; file++) {
        if (!snapshot->is_resolved[file] && !download_model_file(snapshot, name, file, error)) {
            return false;
        }
    }
    return true;
}
