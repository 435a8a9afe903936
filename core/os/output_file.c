#include "core/os/output_file.h"

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/os/cache.h"

constexpr char RECEIPT_DIRECTORY[] = "receipts";
// Format version 1 keeps the receipts of predictions in a directory of their own.
constexpr char LEGACY_RECEIPT_DIRECTORY[] = "predictions";

static HashHex compute_content_hash(ByteView content) {
    return hash_to_hex(hash_bytes((Hash){}, content.data, content.size));
}

static char *create_receipt_path(const char *receipt_directory, HashHex content_hash) {
    return string_format("%s/%s/%s", cache_get_directory(), receipt_directory, content_hash.digits);
}

static bool has_receipt(ByteView content) {
    HashHex content_hash = compute_content_hash(content);
    AUTO_FREE char *path = create_receipt_path(RECEIPT_DIRECTORY, content_hash);
    AUTO_FREE char *legacy_path = create_receipt_path(LEGACY_RECEIPT_DIRECTORY, content_hash);
    return file_exists(path) || file_exists(legacy_path);
}

// A missing receipt costs only a backup or a refusal, so a failure to write one is no error.
void output_file_record_content(ByteView content) {
    AUTO_FREE char *path = create_receipt_path(RECEIPT_DIRECTORY, compute_content_hash(content));
    file_create_marker(path);
}

// A path that is absent, or that names a stream, has no content to lose.
static bool map_existing_content(const char *path, ByteView *content, Error *error) {
    *content = (ByteView){};
    return !file_is_replaced_by_write(path) || file_map(path, content, error);
}

static char *create_backup_path(const char *path, ByteView content, const char *backup_directory) {
    if (backup_directory) {
        const char *slash = strrchr(path, '/');
        return string_format("%s/%.12s/%s", backup_directory, compute_content_hash(content).digits,
                             slash ? slash + 1 : path);
    }
    for (int backup_number = 1;; backup_number++) {
        AUTO_FREE char *backup_path = string_format("%s.~%d~", path, backup_number);
        if (!file_exists(backup_path)) {
            return TAKE(backup_path);
        }
    }
}

static bool write_backup(const char *path, ByteView content, const char *backup_directory,
                         Error *error) {
    AUTO_FREE char *backup_path = create_backup_path(path, content, backup_directory);
    if (!file_check_writable(backup_path, error) || !file_write(backup_path, &content, 1, error)) {
        return false;
    }
    log_warning("the previous %s is kept as %s", path, backup_path);
    return true;
}

bool output_file_check_replaceable(const char *path, Error *error) {
    [[gnu::cleanup(file_unmap)]] ByteView existing = {};
    if (!file_check_writable(path, error) || !map_existing_content(path, &existing, error)) {
        return false;
    }
    if (existing.size > 0 && !has_receipt(existing)) {
        return error_set_invalid_input(error,
                                       "%s is already there and may hold your corrections or other "
                                       "work; move it away, or name another with %s",
                                       path, PARAMETER_NAME("out"));
    }
    return true;
}

bool output_file_prepare(const char *path, bool always_backs_up, Error *error) {
    [[gnu::cleanup(file_unmap)]] ByteView existing = {};
    if (!map_existing_content(path, &existing, error)) {
        return false;
    }
    if (existing.size == 0 || (!always_backs_up && has_receipt(existing))) {
        return true;
    }
    return write_backup(path, existing, nullptr, error);
}

void output_file_record(const char *path) {
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error ignored; // as in output_file_record_content
    if (map_existing_content(path, &content, &ignored)) {
        output_file_record_content(content);
    }
}

bool output_file_write(const char *path, ByteView content, const char *backup_directory,
                       Error *error) {
    [[gnu::cleanup(file_unmap)]] ByteView existing = {};
    if (!file_check_writable(path, error) || !map_existing_content(path, &existing, error)) {
        return false;
    }
    bool is_preserved =
        existing.size == 0 ||
        (existing.size == content.size && memcmp(existing.data, content.data, content.size) == 0);
    if (!is_preserved && !has_receipt(existing) &&
        !write_backup(path, existing, backup_directory, error)) {
        return false;
    }
    output_file_record_content(content);
    return file_write(path, &content, 1, error);
}
