// The functions of json.h that read values.
#include <math.h>

#include "core/formats/json_internal.h"

bool json_is_object(const Json *value) {
    return cJSON_IsObject(value);
}

bool json_is_array(const Json *value) {
    return cJSON_IsArray(value);
}

bool json_is_string(const Json *value) {
    return cJSON_IsString(value);
}

bool json_is_number(const Json *value) {
    return cJSON_IsNumber(value);
}

bool json_is_bool(const Json *value) {
    return cJSON_IsBool(value);
}

bool json_is_true(const Json *value) {
    return cJSON_IsTrue(value);
}

bool json_is_false(const Json *value) {
    return cJSON_IsFalse(value);
}

bool json_is_null(const Json *value) {
    return cJSON_IsNull(value);
}

bool json_is_integer_in_range(const Json *value, double min, double max) {
    double number = json_as_double(value);
    return number >= min && number <= max && number == floor(number);
}

bool json_is_string_array(const Json *value) {
    JSON_EACH (item, value) {
        if (!json_is_string(item)) {
            return false;
        }
    }
    return json_is_array(value);
}

bool json_equals(const Json *left, const Json *right) {
    return cJSON_Compare(left, right, true);
}

char *json_as_string(const Json *value) {
    return cJSON_GetStringValue(value);
}

double json_as_double(const Json *value) {
    return json_is_number(value) ? value->valuedouble : NAN;
}

int *json_to_ints(const Json *array) {
    int *values = NEW(int, json_get_length(array));
    int count = 0;
    JSON_EACH (item, array) {
        values[count] = (int)item->valuedouble;
        count++;
    }
    return values;
}

int json_get_length(const Json *container) {
    return cJSON_GetArraySize(container);
}

Json *json_get_item(const Json *container, int index) {
    return cJSON_GetArrayItem(container, index);
}

Json *json_get_first(const Json *container) {
    return container ? container->child : nullptr;
}

Json *json_get_next(const Json *item) {
    return item ? item->next : nullptr;
}

char *json_get_key(const Json *member) {
    return member ? member->string : nullptr;
}

Json *json_get(const Json *object, const char *key) {
    return json_is_object(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : nullptr;
}

double json_get_double(const Json *object, const char *key) {
    const Json *value = json_get(object, key);
    return json_is_number(value) ? value->valuedouble : 0;
}

int json_get_int(const Json *object, const char *key) {
    return (int)fmax(INT32_MIN, fmin(json_get_double(object, key), INT32_MAX));
}

const char *json_get_string(const Json *object, const char *key) {
    const Json *value = json_get(object, key);
    return json_is_string(value) ? value->valuestring : "";
}

bool json_get_bool(const Json *object, const char *key) {
    return json_is_true(json_get(object, key));
}
