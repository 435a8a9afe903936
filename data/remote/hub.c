#include "data/remote/hub.h"

#include "core/base/memory.h"
#include "core/base/progress.h"
#include "data/remote/hub_settings.h"
#include "data/remote/hub_snapshot.h"

// For CACHE_DAMAGED, `error` holds the cause.
static bool report_offline_error(const char *text, CacheState state, const HubSnapshot *snapshot,
                                 Error *error) {
    Error cause;
    if (state == CACHE_DAMAGED) {
        cause = *error;
    } else if (snapshot->contents[CACHED_FILE_WEIGHTS].data) {
        error_set(&cause, ERROR_INVALID_INPUT, "the Hugging Face cache has %s without its %s", text,
                  hub_snapshot_find_unresolved_file(snapshot));
    } else {
        return error_set_invalid_input(
            error,
            "%s is not in the cache, and HF_HUB_OFFLINE is set; run " OPERATION_NAME(
                "fetch %s") " where there is a network, or give the model's "
                            "directory. " PARAMETER_NAME("set") " embedding=simclr needs no hub",
            text, text);
    }
    return error_set_invalid_input(
        error,
        "%s. HF_HUB_OFFLINE is set; run " OPERATION_NAME("fetch %s") " where there is a network",
        cause.message, text);
}

// Replaces a model that is missing or damaged. Files of the client's cache are copied, so that
// pruning or updating that cache does not change alba's results.
static bool store_model(const char *text, const char *directory, CacheState state,
                        Hash *weights_hash, Error *error) {
    [[gnu::cleanup(hub_name_deinit)]] HubName name = hub_name_parse(text);
    [[gnu::cleanup(hub_snapshot_deinit)]] HubSnapshot snapshot = {};
    hub_snapshot_read_client_cache(&snapshot, &name);
    bool needs_download = hub_snapshot_find_unresolved_file(&snapshot) != nullptr;
    if (needs_download && hub_is_offline()) {
        return report_offline_error(text, state, &snapshot, error);
    }
    if (state == CACHE_DAMAGED) {
        log_warning("%s", error->message);
    }
    log_warning("fetching the model %s%s into %s", text,
                needs_download ? "" : " from the Hugging Face cache", directory);
    if (!hub_snapshot_download(&snapshot, &name, error) ||
        !model_cache_store_model(directory, snapshot.contents, &snapshot.commit, weights_hash,
                                 error)) {
        return error_add_context(error, "the model %s", text);
    }
    return true;
}

static bool ensure_cached_model(const char *name, const char *directory, Hash *weights_hash,
                                Error *error) {
    CacheState state = model_cache_verify_model(directory, weights_hash, error);
    if (state == CACHE_INTACT || state == CACHE_UNREADABLE) {
        return state == CACHE_INTACT;
    }
    return store_model(name, directory, state, weights_hash, error);
}

char *hub_fetch(const char *name, Error *error) {
    AUTO_FREE char *directory = model_cache_get_directory(name);
    if (!ensure_cached_model(name, directory, &(Hash){}, error)) {
        return nullptr;
    }
    Digest commit = model_cache_read_commit(directory);
    if (*commit.digits) {
        log_info("%s is at commit %s", name, commit.digits);
    }
    return TAKE(directory);
}

// The hub name of the cached model whose directory or weights `path` names, or nullptr. The caller
// frees it.
static char *find_cached_name(const char *path) {
    AUTO_FREE char *cache_directory = model_cache_get_root_directory();
    AUTO_FREE char *real_cache_directory = realpath(cache_directory, nullptr);
    AUTO_FREE char *real_path = realpath(path, nullptr);
    if (!real_cache_directory || !real_path) {
        return nullptr;
    }
    char *last_slash = strrchr(real_path, '/');
    if (string_equals(last_slash + 1, MODEL_WEIGHTS_FILE)) {
        *last_slash = '\0';
    }
    if (!string_starts_with(real_path, real_cache_directory)) {
        return nullptr;
    }
    const char *suffix = real_path + strlen(real_cache_directory);
    return *suffix == '/' && hub_is_name(suffix + 1) ? string_copy(suffix + 1) : nullptr;
}

// hub_fetch returns a directory in the cache, so a path may lead there too. It is then verified,
// but a path never causes a download.
static bool verify_path_in_cache(const char *path, Hash *weights_hash, Error *error) {
    AUTO_FREE char *name = find_cached_name(path);
    if (!name) {
        return true;
    }
    AUTO_FREE char *directory = model_cache_get_directory(name);
    CacheState state = model_cache_verify_model(directory, weights_hash, error);
    if (state == CACHE_DAMAGED) {
        Error cause = *error;
        error_set(error, cause.code, "%s. Run " OPERATION_NAME("fetch %s"), cause.message, name);
    }
    return state == CACHE_INTACT || state == CACHE_MISSING;
}

// The path of the model that `name` denotes; the caller frees it. Sets `weights_hash` if the model
// is in the cache.
static char *resolve_model_path(const char *name, Hash *weights_hash, Error *error) {
    if (file_exists(name) || !hub_is_name(name)) {
        return verify_path_in_cache(name, weights_hash, error) ? string_copy(name) : nullptr;
    }
    AUTO_FREE char *directory = model_cache_get_directory(name);
    if (!ensure_cached_model(name, directory, weights_hash, error)) {
        return nullptr;
    }
    return TAKE(directory);
}

bool model_files_open(const char *name, ModelFiles *files, Error *error) {
    *files = (ModelFiles){};
    Hash weights_hash = {};
    AUTO_FREE char *path = resolve_model_path(name, &weights_hash, error);
    if (!path || !model_files_open_path(path, files, error)) {
        return false;
    }
    files->mapping_hash = weights_hash;
    return true;
}
