// The functions of json.h that serialize values.
#include "core/formats/json_internal.h"
#include "core/os/file.h"

char *json_format(const Json *json) {
    return json ? json_check_allocation(cJSON_PrintUnformatted(json)) : nullptr;
}

char *json_format_indented(const Json *json) {
    return json_check_allocation(cJSON_Print(json));
}

bool json_write(const char *path, const Json *json, Error *error) {
    AUTO_FREE char *text = json_format_indented(json);
    ByteView parts[] = {byte_view_from_string(text), byte_view_from_string("\n")};
    return file_write(path, parts, COUNT_OF(parts), error);
}

Hash hash_json(Hash hash, const Json *json) {
    AUTO_FREE char *text = json_format(json);
    return hash_string(hash, text ? text : "");
}
