#include "experiments/store/run_precision.h"

#include "experiments/store/plan.h"
#include "experiments/store/record.h"

static constexpr char KIND[] = "precision";

static Json *run_precision_to_json(RunPrecision precision) {
    Json *json = json_create_object();
    json_add_string(json, "resolved", precision_get_name(precision.resolved));
    json_add_bool(json, "is_named_in_keys", precision.is_named_in_keys);
    return json;
}

static RunPrecision run_precision_from_json(const Json *json) {
    return (RunPrecision){
        .resolved = precision_from_name(json_get_string(json, "resolved")),
        .is_named_in_keys = json_get_bool(json, "is_named_in_keys"),
    };
}

static StoreLookup read_pinned_precision(const Store *store, RunPrecision *precision,
                                         Error *error) {
    OWNED(Json) *json = nullptr;
    if (!store_get_json(store, KIND, store_create_key(KIND), &json, error)) {
        return STORE_FAILED;
    }
    if (!json) {
        return STORE_MISSING;
    }
    *precision = run_precision_from_json(json);
    return STORE_FOUND;
}

// The precision of a network takes priority over that of the process that ran its task.
static void merge_record(const TaskRecord *record, RunPrecision *precision, bool *has_network) {
    if (!*has_network) {
        precision->resolved = record->machine.precision;
    }
    for (int index = 0; index < record->round_count; index++) {
        const ScoreRecord *score = &record->rounds[index].score;
        if (!score->has_machine) {
            continue;
        }
        if (*has_network && score->machine.precision != precision->resolved) {
            precision->is_named_in_keys = true;
        }
        precision->resolved = score->machine.precision;
        *has_network = true;
    }
}

// Format version 1 has no pin, but each of its tasks records its precision.
static bool infer_precision(const char *output_directory, const Store *store,
                            RunPrecision *precision, Error *error) {
    [[gnu::cleanup(plan_deinit)]] Plan plan = {};
    if (!plan_read_if_valid(output_directory, &plan, error)) {
        return false;
    }
    if (!string_equals(json_get_string(plan.config, "precision"), "auto")) {
        return true;
    }
    bool has_network = false;
    for (int index = 0; index < plan.task_count; index++) {
        OWNED(TaskRecord) *record = nullptr;
        if (!task_record_read(store, plan.tasks[index].key, &record, error)) {
            return false;
        }
        if (record) {
            merge_record(record, precision, &has_network);
        }
    }
    if (precision->is_named_in_keys) {
        precision->resolved = precision_setting_resolve(PRECISION_SETTING_AUTO);
    }
    return true;
}

bool run_precision_read(const char *output_directory, const Store *store, RunPrecision *precision,
                        Error *error) {
    *precision = (RunPrecision){.resolved = precision_setting_resolve(PRECISION_SETTING_AUTO)};
    StoreLookup lookup = read_pinned_precision(store, precision, error);
    if (lookup == STORE_MISSING) {
        return infer_precision(output_directory, store, precision, error);
    }
    return lookup == STORE_FOUND;
}

bool run_precision_pin(const Store *store, RunPrecision *precision, Error *error) {
    StoreLookup lookup = read_pinned_precision(store, precision, error);
    if (lookup != STORE_MISSING) {
        return lookup == STORE_FOUND;
    }
    OWNED(Json) *json = run_precision_to_json(*precision);
    if (!store_put_json(store, KIND, store_create_key(KIND), json, error)) {
        return false;
    }
    // Another process may have committed its own value at the same time.
    return read_pinned_precision(store, precision, error) != STORE_FAILED;
}
