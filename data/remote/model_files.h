// The files of a model on disk: its weights, and the config files beside them.
#pragma once

#include "core/formats/safetensors.h"

static constexpr char MODEL_WEIGHTS_FILE[] = "model.safetensors";
static constexpr char MODEL_CONFIG_FILE[] = "config.json";
static constexpr char MODEL_PREPROCESSOR_FILE[] = "preprocessor_config.json";

// The safetensors metadata entries of a model that alba saved. Only the first is required.
static constexpr char MODEL_DESCRIPTION_ENTRY[] = "alba";
static constexpr char MODEL_PROVENANCE_ENTRY[] = "alba_provenance";
static constexpr char MODEL_CHECKSUM_ENTRY[] = "alba_checksum";

typedef struct {
    ByteView mapping;
    Safetensors tensors; // without the prefix of a wrapper module
    Json *config;        // of MODEL_CONFIG_FILE, or nullptr
    Json *preprocessor;  // of MODEL_PREPROCESSOR_FILE, or nullptr
    Hash mapping_hash;   // zero unless the hub cache's verification has computed it
} ModelFiles;

// `path` is a safetensors file, or a directory with MODEL_WEIGHTS_FILE. Fails if the file has a
// MODEL_CHECKSUM_ENTRY that does not match its content. A failure leaves `*files` as {}.
[[nodiscard]] bool model_files_open_path(const char *path, ModelFiles *files, Error *error);
// Accepts {}.
void model_files_close(ModelFiles *files);

bool model_files_has_entry(const ModelFiles *files, const char *entry_name);
// The text of a metadata entry; "" if it is absent.
const char *model_files_get_entry(const ModelFiles *files, const char *entry_name);

// Identifies the weights in store keys.
Hash model_files_hash(const ModelFiles *files);

// Of the tensors, the description and the provenance. It does not depend on the order of tensors
// or of metadata entries, which the safetensors library changes when it saves.
Hash model_compute_checksum(const Safetensors *tensors);
