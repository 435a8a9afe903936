#include "nn/train/checkpoint.h"

#include "core/base/progress.h"
#include "core/os/checksummed_file.h"

static constexpr int MAX_PART_COUNT = 4;

typedef struct {
    StateBuffer buffers[MAX_PART_COUNT];
    int part_count;
} CheckpointLayout;

static CheckpointLayout get_layout(const TrainingState *state) {
    const Parameters *parameters = state->parameters;
    return (CheckpointLayout){
        .buffers =
            {
                {.data = state->position, .size_bytes = sizeof *state->position},
                {.data = parameters->values, .size_bytes = parameters->value_count * sizeof(float)},
                state->optimizer_state,
                state->objective_state,
            },
        .part_count = state->objective_state.size_bytes > 0 ? MAX_PART_COUNT : MAX_PART_COUNT - 1,
    };
}

bool training_state_save(const TrainingState *state, const char *path, Error *error) {
    CheckpointLayout layout = get_layout(state);
    ByteView parts[MAX_PART_COUNT];
    for (int i = 0; i < MAX_PART_COUNT; i++) {
        parts[i] = (ByteView){.data = layout.buffers[i].data, .size = layout.buffers[i].size_bytes};
    }
    return checksummed_file_write(path, parts, layout.part_count, error);
}

static bool file_matches_layout(const ChecksummedFile *file, const CheckpointLayout *layout) {
    if (file->part_count != layout->part_count) {
        return false;
    }
    for (int i = 0; i < layout->part_count; i++) {
        if (file->parts[i].size != layout->buffers[i].size_bytes) {
            return false;
        }
    }
    return true;
}

bool training_state_restore(const TrainingState *state, const char *path, Error *error) {
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile file = {};
    ChecksummedFileState file_state = checksummed_file_open(path, &file, error);
    if (file_state == CHECKSUMMED_FILE_UNREADABLE) {
        return false;
    }
    if (file_state == CHECKSUMMED_FILE_MISSING) {
        return true;
    }
    CheckpointLayout layout = get_layout(state);
    if (file_state == CHECKSUMMED_FILE_DAMAGED || !file_matches_layout(&file, &layout)) {
        log_warning("the checkpoint %s is damaged; training from the start", path);
        return true;
    }
    for (int i = 0; i < layout.part_count; i++) {
        memcpy(layout.buffers[i].data, file.parts[i].data, layout.buffers[i].size_bytes);
    }
    log_info("  resuming after epoch %d", (int)state->position->completed_epoch_count);
    return true;
}
