// The stored result of one task. A report needs only these records and the plan.
#pragma once

#include "experiments/store/machine.h"
#include "experiments/store/store.h"

// The evaluation of one trained model. Tasks that train the same model share it.
typedef struct {
    double accuracy; // a fraction; NaN without labels or test images
    double training_seconds;
    double testing_seconds;
    bool has_machine; // true for a network, which another process may have trained
    Machine machine;
} ScoreRecord;

Json *score_record_to_json(const ScoreRecord *score);
ScoreRecord score_record_from_json(const Json *json);

// A file-backed data set names its images by relative path, any other by id.
typedef struct {
    int *ids;           // nullptr if there are `paths`
    const char **paths; // nullptr if there are `ids`
    int image_count;
} ImageList;

Json *image_list_to_json(ImageList images);

// The state after one round. Round 0 is the initial set.
typedef struct {
    int labeled_count;
    int *class_counts; // the number of labels of each class
    int class_count;
    ImageList selected_images; // that this round added or removed
    Json *notes;               // the strategy's diagnostics and state, as it serialized them
    double selection_seconds;
    Hash model_key;
    ScoreRecord score;
} RoundRecord;

typedef struct {
    const char *class_name;
    const char *image_url; // a "data:" URL
} Thumbnail;

typedef struct {
    RoundRecord *rounds;
    int round_count;       // including round 0
    Thumbnail *thumbnails; // of the first selected images
    int thumbnail_count;
    Machine machine;            // that ran the task
    AllocationList allocations; // owns the arrays and strings of the rounds and thumbnails
} TaskRecord;

TaskRecord *task_record_create(void);
void task_record_destroy(TaskRecord *record);
DEFINE_CLEANUP(TaskRecord, task_record_destroy)

// The record adopts `round.notes`, where nullptr stands for an empty object. The arrays of `round`
// must outlive the record, as those in `record->allocations` do.
void task_record_add_round(TaskRecord *record, RoundRecord round);
// Copies both strings.
void task_record_add_thumbnail(TaskRecord *record, const char *class_name, const char *image_url);

// {"rounds": [{"labeled", "accuracy", "class_counts", "ids", "notes", "fit", "machine",
//              "seconds": {"training", "testing", "selecting"}}, ...],
//  "gallery": [{"class", "image"}, ...], "machine": {...}}
Json *task_record_to_json(const TaskRecord *record);
TaskRecord *task_record_from_json(const Json *json);

// The store's kind for these records.
constexpr char TASK_RECORD_KIND[] = "cell";

// Sets `record` to nullptr if the store has none under `key`.
[[nodiscard]] bool task_record_read(const Store *store, Hash key, TaskRecord **record,
                                    Error *error);
[[nodiscard]] bool task_record_write(const Store *store, Hash key, const TaskRecord *record,
                                     Error *error);
