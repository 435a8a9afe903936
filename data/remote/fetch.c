#include "data/remote/fetch.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/context.h"
#include "core/base/progress.h"
#include "data/datasets/registry.h"
#include "data/remote/download.h"

constexpr la_int64_t MAX_ENTRY_BYTES = 1 << 30;

typedef struct archive ArchiveReader;
DEFINE_CLEANUP(ArchiveReader, archive_read_free)

typedef enum {
    UNPACK_FLAT, // each file under its base name
    UNPACK_TREE  // each file under its path below the archive's top directory
} UnpackMode;

// A tree has too many files to flush each one, so unpack_tree flushes them together.
static bool write_without_flush(const char *directory, const char *name, ByteView content,
                                Error *error) {
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_FREE char *parent_directory = path_get_directory(path);
    if (!file_create_directory(parent_directory, error)) {
        return false;
    }
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(content.data, 1, content.size, file) == content.size;
    if (!file || fclose(file) != 0 || !is_written) {
        return error_set_system(error, "cannot write %s: %s", path, strerror(errno));
    }
    return true;
}

// Skips links, directories, and paths with a component that starts with a dot.
static bool unpack_entry(ArchiveReader *reader, struct archive_entry *entry, const char *directory,
                         UnpackMode mode, Error *error) {
    const char *path = archive_entry_pathname(entry);
    if (!path || archive_entry_filetype(entry) != AE_IFREG) {
        return true;
    }
    const char *slash = mode == UNPACK_FLAT ? strrchr(path, '/') : strchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (*name == '\0' || *name == '.' || *name == '/' || strstr(name, "/.")) {
        return true;
    }
    la_int64_t entry_bytes = archive_entry_size(entry);
    if (entry_bytes < 0 || entry_bytes > MAX_ENTRY_BYTES) {
        return error_set_invalid_input(error, "the archive's %s is larger than the limit of 1 GB",
                                       name);
    }
    AUTO_FREE char *content = memory_allocate_aligned((size_t)entry_bytes);
    if (archive_read_data(reader, content, (size_t)entry_bytes) != entry_bytes) {
        return error_set_invalid_input(error, "the archive's %s is truncated", name);
    }
    ByteView bytes = {.data = content, .size = (size_t)entry_bytes};
    if (mode == UNPACK_TREE) {
        return context_check_not_canceled(error) &&
               write_without_flush(directory, name, bytes, error);
    }
    return file_write_in(directory, name, bytes, error);
}

static bool unpack_archive(ByteView archive, const char *directory, UnpackMode mode, Error *error) {
    OWNED(ArchiveReader) *reader = archive_read_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_format_tar(reader);
    if (mode == UNPACK_TREE) {
        archive_read_support_format_zip(reader);
    }
    int status = archive_read_open_memory(reader, archive.data, archive.size);
    while (status == ARCHIVE_OK) {
        struct archive_entry *entry;
        status = archive_read_next_header(reader, &entry);
        if (status == ARCHIVE_OK && !unpack_entry(reader, entry, directory, mode, error)) {
            return false;
        }
    }
    if (status != ARCHIVE_EOF) {
        return error_set_invalid_input(error, "the archive is damaged: %s",
                                       archive_error_string(reader));
    }
    return true;
}

bool archive_unpack_flat(ByteView archive, const char *directory, Error *error) {
    return unpack_archive(archive, directory, UNPACK_FLAT, error);
}

static bool flush_file_system(const char *directory, Error *error) {
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_flushed = descriptor >= 0 && syncfs(descriptor) == 0;
    if (!is_flushed) {
        error_set(error, ERROR_SYSTEM, "cannot flush %s: %s", directory, strerror(errno));
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_flushed;
}

// The marker keeps a partly unpacked data set from being opened.
static bool unpack_tree(ByteView archive, const char *directory, Error *error) {
    if (!file_write_text_in(directory, DATASET_INCOMPLETE_MARKER, "", error) ||
        !unpack_archive(archive, directory, UNPACK_TREE, error) ||
        !flush_file_system(directory, error)) {
        return false;
    }
    AUTO_FREE char *marker_path = path_join(directory, DATASET_INCOMPLETE_MARKER);
    file_remove_tree(marker_path);
    return true;
}

static bool check_dataset_opens(const DatasetKind *kind, const char *data_directory, Error *error) {
    OWNED(Dataset) *dataset = dataset_open(kind, data_directory, error);
    return dataset != nullptr;
}

static bool download_dataset_file(const char *base_url, const RemoteFile *file,
                                  const char *directory, Error *error) {
    AUTO_FREE char *url = path_join(base_url, file->name);
    log_info("fetching %s", url);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    if (!download_file(&(DownloadRequest){.url = url, .md5 = file->md5}, &content, error)) {
        return false;
    }
    ByteView bytes = {.data = content.data, .size = content.length};
    if (string_ends_with(file->name, ".tar.gz")) {
        return archive_unpack_flat(bytes, directory, error);
    }
    if (string_ends_with(file->name, ".zip")) {
        return unpack_tree(bytes, directory, error);
    }
    return file_write_in(directory, file->name, bytes, error);
}

bool dataset_download(const DatasetKind *kind, const char *mirror_url, const char *data_directory,
                      Error *error) {
    const DownloadSource *source = &kind->download_source;
    if (!source->base_url) {
        return error_set_invalid_input(
            error, "%s needs a license and cannot be fetched; put your own copy in %s/%s",
            kind->name, data_directory, kind->directory);
    }
    // A copy that is missing or damaged in any way is downloaded again.
    if (check_dataset_opens(kind, data_directory, error)) {
        return true;
    }
    if (!file_create_directory(data_directory, error)) {
        return false;
    }
    AUTO_FREE char *directory = path_join(data_directory, kind->directory);
    AUTO_FREE char *base_url =
        mirror_url ? path_join(mirror_url, kind->name) : string_copy(source->base_url);
    for (int index = 0; index < DATASET_MAX_DOWNLOAD_COUNT && source->files[index].name; index++) {
        if (!download_dataset_file(base_url, &source->files[index], directory, error)) {
            return false;
        }
    }
    return check_dataset_opens(kind, data_directory, error);
}
