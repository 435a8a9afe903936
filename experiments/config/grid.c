#include "experiments/config/grid.h"

#include "core/options/assignment.h"
#include "core/options/options.h"
#include "experiments/config/config_list.h"

// Each point has its own copy of the config.
static constexpr double MAX_EXPANDED_CONFIG_BYTES = 64e6;

// These determine no result, except for "seeds", over which each point is averaged.
static const char *const FIXED_KEYS[] = {"seeds",   "grid",      "title",
                                         "gallery", "published", "baseline"};

char *grid_format_value(const Json *value) {
    const Json *label = json_is_object(value) ? json_get(value, "label") : value;
    if (json_is_string(label)) {
        return string_copy(json_as_string(label));
    }
    return json_is_null(value) ? string_copy("default") : json_format(value);
}

char *grid_format_values(const Json *values) {
    StringBuffer text = {};
    string_buffer_append_string(&text, "");
    JSON_EACH (value, values) {
        AUTO_FREE char *value_text = grid_format_value(value);
        string_buffer_append_format(&text, "%s%s=%s", text.length > 0 ? ", " : "",
                                    json_get_key(value), value_text);
    }
    return text.data;
}

char *grid_format_label(const char *label, const Json *values) {
    AUTO_FREE char *text = grid_format_values(values);
    return *text ? string_format("%s (%s)", label, text) : string_copy(label);
}

static bool path_starts_with(const char *path, const char *prefix) {
    size_t length = strlen(prefix);
    return string_starts_with(path, prefix) && (path[length] == '\0' || path[length] == '.');
}

bool grid_sweeps_key(const Json *grid, const char *key) {
    JSON_EACH (values, grid) {
        if (path_starts_with(json_get_key(values), key)) {
            return true;
        }
    }
    return false;
}

// An assignment to "grid.learner.c" creates nested objects, and then replaces the key "learner.c".
static bool add_axes(Json *grid, const Json *object, const char *prefix, Error *error) {
    JSON_EACH (member, object) {
        AUTO_FREE char *path = string_format("%s%s", prefix, json_get_key(member));
        if (json_is_object(member) && json_get_first(member)) {
            AUTO_FREE char *nested_prefix = string_format("%s.", path);
            if (!add_axes(grid, member, nested_prefix, error)) {
                return false;
            }
            continue;
        }
        if (!json_is_array(member) || !json_get_first(member)) {
            return error_set_at_json(
                error, member, "the grid's \"%s\" must be a list of one or more values", path);
        }
        json_set(grid, path, json_copy(member));
        if (json_get_length(grid) > GRID_MAX_KEY_COUNT) {
            return error_set_at_json(error, member, "the grid exceeds the limit of %d keys",
                                     GRID_MAX_KEY_COUNT);
        }
    }
    return true;
}

static double count_points(const Json *grid) {
    double point_count = 1;
    JSON_EACH (values, grid) {
        point_count *= json_get_length(values);
    }
    return point_count;
}

int grid_get_point_count(const Json *grid) {
    return (int)count_points(grid);
}

static bool check_size(const Json *grid, const Json *user_config, Error *error) {
    double point_count = count_points(grid);
    if (point_count > GRID_MAX_POINT_COUNT) {
        return error_set_at_json(error, json_get(user_config, "grid"),
                                 "the grid has %.0f points, and the limit is %d", point_count,
                                 GRID_MAX_POINT_COUNT);
    }
    AUTO_FREE char *text = json_format(user_config);
    if (point_count * (double)strlen(text) > MAX_EXPANDED_CONFIG_BYTES) {
        return error_set_at_json(error, json_get(user_config, "grid"),
                                 "%.0f grid points of this config exceed the limit of %.0f MB",
                                 point_count, MAX_EXPANDED_CONFIG_BYTES / 1e6);
    }
    return true;
}

static bool check_distinct_values(const Json *grid, const char *path, Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, grid, path, true, error)) {
        return false;
    }
    for (int index = 0; index < list.item_count; index++) {
        AUTO_FREE char *text = grid_format_value(list.items[index]);
        config_list_set_identity(&list, index, "%s", text);
    }
    return config_list_check_distinct(&list, "keep one", error);
}

static bool check_axis(const Json *grid, const Json *values, Error *error) {
    const char *path = json_get_key(values);
    for (int index = 0; index < COUNT_OF(FIXED_KEYS); index++) {
        if (path_starts_with(path, FIXED_KEYS[index])) {
            return error_set_at_json(error, values,
                                     "\"%s\" is the same for all grid points; set it outside "
                                     "\"grid\"",
                                     FIXED_KEYS[index]);
        }
    }
    for (const Json *later = json_get_next(values); later; later = json_get_next(later)) {
        if (path_starts_with(path, json_get_key(later))) {
            return error_set_at_json(error, later,
                                     "the grid's \"%s\" would overwrite \"%s\"; list it first",
                                     json_get_key(later), path);
        }
    }
    return check_distinct_values(grid, path, error);
}

Json *grid_resolve(const Json *user_config, Error *error) {
    const Json *user_grid = json_get(user_config, "grid");
    OWNED(Json) *grid = json_create_object();
    if (!user_grid) {
        return TAKE(grid);
    }
    if (!json_is_object(user_grid)) {
        json_set_error(error, user_grid,
                       "\"grid\" must be an object such as {\"learner.epochs\": [10, 50]}");
        return nullptr;
    }
    if (!add_axes(grid, user_grid, "", error) || !check_size(grid, user_config, error)) {
        return nullptr;
    }
    JSON_EACH (values, grid) {
        if (!check_axis(grid, values, error)) {
            return nullptr;
        }
    }
    return TAKE(grid);
}

// `values` is a member of the grid.
static const Json *get_point_value(const Json *values, int point_index) {
    for (const Json *later = json_get_next(values); later; later = json_get_next(later)) {
        point_index /= json_get_length(later);
    }
    return json_get_item(values, point_index % json_get_length(values));
}

Json *grid_create_values(const Json *grid, int point_index) {
    Json *point = json_create_object();
    JSON_EACH (values, grid) {
        const char *path = json_get_key(values);
        // The column "dataset" holds the data set's label.
        json_set(point, string_equals(path, "dataset") ? "grid.dataset" : path,
                 json_copy(get_point_value(values, point_index)));
    }
    return point;
}

// An assignment expands a short form such as "pixels" to {"name": "pixels"}, which would then
// conflict with a swept "method".
static bool expand_short_form(Json *config, const char *path, Error *error) {
    static const struct {
        const char *key;
        const char *name_key;
    } PLUGINS[] = {
        {.key = "learner", .name_key = "model"},
        {.key = "embedding", .name_key = "method"},
    };
    for (int index = 0; index < COUNT_OF(PLUGINS); index++) {
        const char *key = PLUGINS[index].key;
        const Json *value = json_get(config, key);
        bool is_short_form = json_is_string(value) || json_is_string(json_get(value, "name"));
        if (is_short_form && path_starts_with(path, key)) {
            return json_set_if_present(
                config, key, options_expand(value, PLUGINS[index].name_key, nullptr, key, error));
        }
    }
    return true;
}

Json *grid_create_point_config(const Json *user_config, const Json *grid, int point_index,
                               Error *error) {
    OWNED(Json) *config = json_copy(user_config);
    json_remove(config, "grid");
    JSON_EACH (values, grid) {
        const char *path = json_get_key(values);
        const Json *value = get_point_value(values, point_index);
        if (!expand_short_form(config, path, error) ||
            !options_assign_value(config, path, json_is_null(value) ? nullptr : value, error)) {
            error_prepend(error, "the grid's \"%.200s\"", path);
            return nullptr;
        }
    }
    return TAKE(config);
}
