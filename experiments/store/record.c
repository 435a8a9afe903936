#include "experiments/store/record.h"

static const char *copy_string(TaskRecord *record, const char *text) {
    return allocation_list_add(&record->allocations, string_copy(text));
}

static void add_score_seconds(const ScoreRecord *score, Json *object) {
    json_add_number(object, "training", score->training_seconds);
    json_add_number(object, "testing", score->testing_seconds);
}

static void add_score_machine(const ScoreRecord *score, Json *object) {
    if (score->has_machine) {
        json_set(object, "machine", machine_to_json(&score->machine));
    }
}

// A stored score has its durations at the top level, and a round has them under "seconds".
static ScoreRecord read_score(const Json *object, const Json *seconds) {
    const Json *machine = json_get(object, "machine");
    ScoreRecord score = {
        .accuracy = json_as_double(json_get(object, "accuracy")),
        .training_seconds = json_get_double(seconds, "training"),
        .testing_seconds = json_get_double(seconds, "testing"),
        .has_machine = machine != nullptr,
    };
    if (machine) {
        score.machine = machine_from_json(machine);
    }
    return score;
}

Json *score_record_to_json(const ScoreRecord *score) {
    Json *json = json_create_object();
    json_set(json, "accuracy", json_create_number_or_null(score->accuracy));
    add_score_seconds(score, json);
    add_score_machine(score, json);
    return json;
}

ScoreRecord score_record_from_json(const Json *json) {
    return read_score(json, json);
}

Json *image_list_to_json(ImageList images) {
    if (images.paths) {
        return json_from_strings(images.paths, images.image_count);
    }
    return json_from_ints(images.ids, images.image_count);
}

static ImageList image_list_from_json(const Json *json, TaskRecord *record) {
    ImageList images = {.image_count = json_get_length(json)};
    if (!json_is_string_array(json)) {
        images.ids = allocation_list_add(&record->allocations, json_to_ints(json));
        return images;
    }
    images.paths = ALLOCATION_LIST_NEW(&record->allocations, const char *, images.image_count);
    int index = 0;
    JSON_EACH (path, json) {
        images.paths[index++] = copy_string(record, json_as_string(path));
    }
    return images;
}

static Json *round_record_to_json(const RoundRecord *round) {
    Json *json = json_create_object();
    json_add_number(json, "labeled", round->labeled_count);
    json_set(json, "accuracy", json_create_number_or_null(round->score.accuracy));
    json_set(json, "class_counts", json_from_ints(round->class_counts, round->class_count));
    json_set(json, "ids", image_list_to_json(round->selected_images));
    json_set(json, "notes", json_copy(round->notes));
    json_add_string(json, "fit", hash_to_hex(round->model_key).digits);
    add_score_machine(&round->score, json);
    Json *seconds = json_add_object(json, "seconds");
    add_score_seconds(&round->score, seconds);
    json_add_number(seconds, "selecting", round->selection_seconds);
    return json;
}

static RoundRecord round_record_from_json(const Json *json, TaskRecord *record) {
    const Json *class_counts = json_get(json, "class_counts");
    const Json *seconds = json_get(json, "seconds");
    return (RoundRecord){
        .labeled_count = json_get_int(json, "labeled"),
        .class_counts = allocation_list_add(&record->allocations, json_to_ints(class_counts)),
        .class_count = json_get_length(class_counts),
        .selected_images = image_list_from_json(json_get(json, "ids"), record),
        .notes = json_copy(json_get(json, "notes")),
        .selection_seconds = json_get_double(seconds, "selecting"),
        .model_key = hash_from_hex(json_get_string(json, "fit")),
        .score = read_score(json, seconds),
    };
}

TaskRecord *task_record_create(void) {
    return NEW(TaskRecord, 1);
}

void task_record_destroy(TaskRecord *record) {
    if (!record) {
        return;
    }
    for (int index = 0; index < record->round_count; index++) {
        json_destroy(record->rounds[index].notes);
    }
    free(record->rounds);
    free(record->thumbnails);
    allocation_list_deinit(&record->allocations);
    free(record);
}

void task_record_add_round(TaskRecord *record, RoundRecord round) {
    if (!round.notes) {
        round.notes = json_create_object();
    }
    GROW_ARRAY(record->rounds, record->round_count);
    record->rounds[record->round_count++] = round;
}

void task_record_add_thumbnail(TaskRecord *record, const char *class_name, const char *image_url) {
    GROW_ARRAY(record->thumbnails, record->thumbnail_count);
    record->thumbnails[record->thumbnail_count++] = (Thumbnail){
        .class_name = copy_string(record, class_name),
        .image_url = copy_string(record, image_url),
    };
}

Json *task_record_to_json(const TaskRecord *record) {
    Json *json = json_create_object();
    Json *rounds = json_add_array(json, "rounds");
    for (int index = 0; index < record->round_count; index++) {
        json_append(rounds, round_record_to_json(&record->rounds[index]));
    }
    Json *gallery = json_add_array(json, "gallery");
    for (int index = 0; index < record->thumbnail_count; index++) {
        Json *thumbnail = json_create_object();
        json_add_string(thumbnail, "class", record->thumbnails[index].class_name);
        json_add_string(thumbnail, "image", record->thumbnails[index].image_url);
        json_append(gallery, thumbnail);
    }
    json_set(json, "machine", machine_to_json(&record->machine));
    return json;
}

TaskRecord *task_record_from_json(const Json *json) {
    TaskRecord *record = task_record_create();
    JSON_EACH (round, json_get(json, "rounds")) {
        task_record_add_round(record, round_record_from_json(round, record));
    }
    JSON_EACH (thumbnail, json_get(json, "gallery")) {
        task_record_add_thumbnail(record, json_get_string(thumbnail, "class"),
                                  json_get_string(thumbnail, "image"));
    }
    record->machine = machine_from_json(json_get(json, "machine"));
    return record;
}

bool task_record_read(const Store *store, Hash key, TaskRecord **record, Error *error) {
    *record = nullptr;
    OWNED(Json) *json = nullptr;
    if (!store_get_json(store, TASK_RECORD_KIND, key, &json, error)) {
        return false;
    }
    if (json) {
        *record = task_record_from_json(json);
    }
    return true;
}

bool task_record_write(const Store *store, Hash key, const TaskRecord *record, Error *error) {
    OWNED(Json) *json = task_record_to_json(record);
    return store_put_json(store, TASK_RECORD_KIND, key, json, error);
}
