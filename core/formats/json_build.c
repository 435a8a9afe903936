// The functions of json.h that create and modify values.
#include <assert.h>
#include <math.h>

#include "core/formats/json_internal.h"

Json *json_create_object(void) {
    return json_check_allocation(cJSON_CreateObject());
}

Json *json_create_array(void) {
    return json_check_allocation(cJSON_CreateArray());
}

Json *json_create_string(const char *text) {
    return json_check_allocation(cJSON_CreateString(text));
}

Json *json_create_number(double number) {
    return json_check_allocation(cJSON_CreateNumber(number));
}

Json *json_create_number_or_null(double number) {
    return isnan(number) ? json_create_null() : json_create_number(number);
}

Json *json_create_bool(bool value) {
    return json_check_allocation(cJSON_CreateBool(value));
}

Json *json_create_null(void) {
    return json_check_allocation(cJSON_CreateNull());
}

// cJSON's array constructors reject nullptr even with a count of 0.
Json *json_from_strings(const char *const *strings, int count) {
    return json_check_allocation(count > 0 ? cJSON_CreateStringArray(strings, count)
                                           : cJSON_CreateArray());
}

Json *json_from_ints(const int *values, int count) {
    return json_check_allocation(count > 0 ? cJSON_CreateIntArray(values, count)
                                           : cJSON_CreateArray());
}

Json *json_from_floats(const float *values, int count) {
    return json_check_allocation(count > 0 ? cJSON_CreateFloatArray(values, count)
                                           : cJSON_CreateArray());
}

Json *json_from_doubles(const double *values, int count) {
    return json_check_allocation(count > 0 ? cJSON_CreateDoubleArray(values, count)
                                           : cJSON_CreateArray());
}

Json *json_copy(const Json *json) {
    return json ? json_check_allocation(cJSON_Duplicate(json, true)) : nullptr;
}

void json_destroy(Json *json) {
    cJSON_Delete(json);
}

static Json *add_member(Json *object, const char *key, Json *value) {
    assert(cJSON_IsObject(object));
    if (!cJSON_AddItemToObject(object, key, value)) {
        memory_report_exhaustion(0);
    }
    return value;
}

void json_add_number(Json *object, const char *key, double number) {
    add_member(object, key, json_create_number(number));
}

void json_add_string(Json *object, const char *key, const char *text) {
    add_member(object, key, json_create_string(text));
}

void json_add_bool(Json *object, const char *key, bool value) {
    add_member(object, key, json_create_bool(value));
}

Json *json_add_object(Json *object, const char *key) {
    return add_member(object, key, json_create_object());
}

Json *json_add_array(Json *object, const char *key) {
    return add_member(object, key, json_create_array());
}

void json_add_reference(Json *object, const char *key, const Json *value) {
    cJSON_AddItemReferenceToObject(object, key, (Json *)value);
}

void json_set(Json *object, const char *key, Json *value) {
    assert(cJSON_IsObject(object) && value);
    if (json_get(object, key)) {
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    } else {
        add_member(object, key, value);
    }
}

bool json_set_if_present(Json *object, const char *key, Json *value) {
    if (!value) {
        return false;
    }
    json_set(object, key, value);
    return true;
}

bool json_append(Json *array, Json *item) {
    return cJSON_AddItemToArray(array, item);
}

void json_set_item(Json *array, int index, Json *item) {
    assert(json_get_item(array, index) && item);
    cJSON_ReplaceItemInArray(array, index, item);
}

Json *json_detach(Json *object, const char *key) {
    return cJSON_DetachItemFromObjectCaseSensitive(object, key);
}

void json_remove(Json *object, const char *key) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}
