#include "experiments/labeling/matching.h"

#include "core/base/progress.h"
#include "core/os/file.h"
#include "experiments/labeling/image_url.h"
#include "experiments/labeling/normalize.h"

static PathMatch match_relative_path(PathIndex *index, const char *path) {
    int id = path_index_find_path(index, path);
    if (id >= 0) {
        return (PathMatch){.id = id, .name = index->images->file_paths[id]};
    }
    return (PathMatch){.id = path_index_find_stem(index, path), .name = path};
}

// Returns "/" and the trimmed `path` with forward slashes, without a leading "./".
static const char *create_rooted_path(const char *path, AllocationList *allocations) {
    char *rooted_path =
        allocation_list_add(allocations, string_format("/%s", normalize_trim(path, allocations)));
    for (char *backslash = strchr(rooted_path, '\\'); backslash;
         backslash = strchr(backslash, '\\')) {
        *backslash = '/';
    }
    return rooted_path + (string_starts_with(rooted_path, "/./") ? 2 : 0);
}

// Matches what follows the image directory's name in `rooted_path`. Unless `accepts_any_prefix`,
// the part before it must be the directory's own, or it could be a subdirectory that was removed.
static PathMatch match_after_root_name(PathIndex *index, const char *rooted_path,
                                       bool accepts_any_prefix, PathMatch match) {
    const char *component = index->root_component;
    for (const char *cursor = strstr(rooted_path, component); cursor && match.id == NO_IMAGE;
         cursor = strstr(cursor + 1, component)) {
        const char *remainder = cursor + strlen(component);
        AUTO_FREE char *prefix = string_format("%.*s", (int)(remainder - rooted_path), rooted_path);
        if (accepts_any_prefix || string_ends_with(index->root_path, prefix)) {
            match = match_relative_path(index, remainder);
        }
    }
    return match;
}

// Tries the path as written, then with forward slashes, then without the part that leads to the
// image directory. That part may be another machine's if the path is absolute.
static PathMatch match_path(PathIndex *index, const char *path) {
    PathMatch match = match_relative_path(index, path);
    if (match.id != NO_IMAGE) {
        return match;
    }
    const char *rooted_path = create_rooted_path(path, index->allocations);
    bool is_outside = rooted_path[1] && (strchr("/~", rooted_path[1]) || rooted_path[2] == ':' ||
                                         string_starts_with(rooted_path, "/../"));
    match = match_after_root_name(index, rooted_path, is_outside,
                                  match_relative_path(index, rooted_path + 1));
    if (match.id >= 0 && rooted_path[1] == '/' &&
        path_index_is_other_file(index, rooted_path + 1, match.id)) {
        return (PathMatch){.id = NO_IMAGE, .name = path};
    }
    return match;
}

// How a URL relates to the image directory. In one file, only the URLs of the closest kind count,
// because a project may also have the tasks of other directories, with the same file names.
typedef enum {
    URL_IN_OTHER_DIRECTORY, // matched by the end of its path, as for a renamed copy
    URL_IN_NAMESAKE,        // in a directory of the same name, with other ancestors
    URL_INSIDE,             // in the directory itself, where the file may no longer exist
} UrlRelation;

typedef struct {
    const char *url_path; // rooted; nullptr unless the record has a URL of a file in a directory
    UrlRelation relation;
    PathMatch match;
} ImageReference;

static int find_longest_suffix(PathIndex *index, const char *rooted_path) {
    for (const char *slash = rooted_path; slash; slash = strchr(slash + 1, '/')) {
        int id = path_index_find_path(index, slash + 1);
        if (id >= 0) {
            return id;
        }
    }
    return path_index_find_upload(index, rooted_path + 1);
}

static ImageReference resolve_url_path(PathIndex *index, const char *path, const char *url) {
    const char *rooted_path = create_rooted_path(path, index->allocations);
    ImageReference reference = {.url_path = rooted_path, .relation = URL_INSIDE};
    PathMatch unmatched = {.id = NO_IMAGE, .name = url};
    bool starts_at_root = string_starts_with(rooted_path, index->root_component);
    reference.match = starts_at_root
                          ? match_relative_path(index, rooted_path + strlen(index->root_component))
                          : unmatched;
    PathMatch fallback = reference.match.id == NO_IMAGE ? match_path(index, path) : reference.match;
    reference.match = fallback.id == NO_IMAGE ? reference.match : fallback;
    if (starts_at_root || reference.match.id != NO_IMAGE) {
        return reference;
    }
    reference.relation = URL_IN_NAMESAKE;
    reference.match.id = match_after_root_name(index, rooted_path, true, unmatched).id;
    if (reference.match.id == NO_IMAGE) {
        reference.relation = URL_IN_OTHER_DIRECTORY;
        reference.match.id = find_longest_suffix(index, rooted_path);
    }
    return reference;
}

static ImageReference resolve_url(PathIndex *index, ImageUrl url, const char *text) {
    if (url.is_upload) {
        return (ImageReference){
            .match = {.id = path_index_find_upload(index, url.path), .name = text}};
    }
    ImageReference reference = resolve_url_path(index, url.literal_path, text);
    if (reference.match.id == NO_IMAGE && !string_equals(url.path, url.literal_path)) {
        return resolve_url_path(index, url.path, text);
    }
    return reference;
}

// Label Studio's document root is usually an ancestor of the image directory, and the local copies
// of a bucket's directories are usually siblings.
static bool is_other_served_file(const PathIndex *index, const char *url_path, int id) {
    const char *root = index->root_path;
    int parent_length = (int)(index->root_component - root);
    for (const char *slash = root; slash <= index->root_component; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *path = string_format("%.*s%s", (int)(slash - root), root, url_path);
        if (path_index_is_other_file(index, path, id)) {
            return true;
        }
    }
    const char *last_slash = strrchr(url_path, '/');
    for (const char *slash = url_path; slash != last_slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *path = string_format("%.*s%s", parent_length, root, slash);
        if (path_index_is_other_file(index, path, id)) {
            return true;
        }
    }
    return false;
}

// A URL in another directory is of the same images, moved or renamed, unless the file has closer
// URLs, or that other directory exists with other images.
static PathMatch match_record(PathIndex *index, const LabelRecord *record, ImageReference reference,
                              UrlRelation closest_relation) {
    PathMatch unmatched = {.id = NO_IMAGE, .name = record->image};
    if (reference.url_path && reference.relation < closest_relation) {
        return unmatched;
    }
    PathMatch match = reference.match;
    bool is_outside = reference.url_path && reference.relation < URL_INSIDE;
    if (*record->item_id) {
        PathMatch item_match = match_relative_path(index, record->item_id);
        match = item_match.id >= 0 || match.id < 0 || is_outside ? item_match : match;
    }
    if (is_outside && match.id >= 0 && is_other_served_file(index, reference.url_path, match.id)) {
        return unmatched;
    }
    return match;
}

// Two URLs of other directories that lead to one image are of different images with one name.
static void mark_colliding_urls(const PathIndex *index, const LabelFile *file,
                                const ImageReference *references, PathMatch *matches) {
    HashMap first_records = hash_map_create(file->record_count, index->allocations);
    for (int position = 0; position < file->record_count; position++) {
        const ImageReference *reference = &references[position];
        if (!reference->url_path || reference->relation == URL_INSIDE || matches[position].id < 0 ||
            *file->records[position].item_id) {
            continue;
        }
        int first =
            *hash_map_add(&first_records, hash_number((Hash){}, matches[position].id), position);
        if (!string_equals(references[first].url_path, reference->url_path)) {
            matches[first].id = AMBIGUOUS_IMAGE;
            matches[position].id = AMBIGUOUS_IMAGE;
        }
    }
}

// The formats of Hugging Face and Roboflow define their paths as relative to the label file.
static bool has_local_paths(const char *label_path) {
    static const char *const NAMES[] = {"/metadata.csv", "/metadata.jsonl", "/_classes.csv"};
    AUTO_FREE char *rooted_path = string_format("/%s", label_path);
    for (int position = 0; position < COUNT_OF(NAMES); position++) {
        if (string_ends_with(rooted_path, NAMES[position])) {
            return true;
        }
    }
    return false;
}

// The records with a path or an id, as opposed to a URL.
typedef struct {
    const char *path;
    PathMatch *match; // at first, relative to the image directory
} PlainReference;

typedef struct {
    PlainReference *items;
    int count;
} PlainReferences;

// A label file in `subdirectory` may have paths relative to that. The reading that matches more
// images is taken. Returns whether that is this one.
static bool match_in_subdirectory(PathIndex *index, PlainReferences references,
                                  const char *subdirectory, bool is_preferred) {
    PathMatch *local_matches = ALLOCATION_LIST_NEW(index->allocations, PathMatch, references.count);
    int local_count = 0;
    int root_count = 0;
    for (int position = 0; position < references.count; position++) {
        PlainReference reference = references.items[position];
        char *path = string_format("%s%s", subdirectory,
                                   create_rooted_path(reference.path, index->allocations));
        local_matches[position] =
            match_relative_path(index, allocation_list_add(index->allocations, path));
        local_count += local_matches[position].id != NO_IMAGE;
        root_count += reference.match->id != NO_IMAGE;
    }
    if (local_count == 0 || (local_count < root_count && !is_preferred)) {
        return false;
    }
    for (int position = 0; position < references.count; position++) {
        PathMatch *match = references.items[position].match;
        if (local_count > root_count || is_preferred) {
            *match = local_matches[position];
        } else if (local_matches[position].id != NO_IMAGE) {
            match->id = AMBIGUOUS_IMAGE;
        }
    }
    return true;
}

static void match_plain_references(PathIndex *index, const char *label_path,
                                   PlainReferences references) {
    // The file itself may be a link, as in a Hugging Face cache.
    AUTO_FREE char *directory = path_get_directory(label_path);
    AUTO_FREE char *real_directory = realpath(directory, nullptr);
    bool is_local = has_local_paths(label_path);
    if (real_directory && string_starts_with(real_directory, index->root_path) &&
        match_in_subdirectory(index, references, real_directory + strlen(index->root_path),
                              is_local)) {
        return;
    }
    for (int position = 0; position < references.count; position++) {
        PathMatch *match = references.items[position].match;
        // With images beside the subdirectories, a bare name is more likely a removed one of those.
        if (match->id == NO_IMAGE && !index->has_top_level_images) {
            match->id = path_index_find_base_name(index, match->name);
        }
        if (is_local && match->id >= 0) {
            AUTO_FREE char *path = path_join(directory, references.items[position].path);
            match->id = path_index_is_other_file(index, path, match->id) ? NO_IMAGE : match->id;
        }
    }
}

PathMatch *matching_match_records(PathIndex *index, const LabelFile *file) {
    AllocationList *allocations = index->allocations;
    int record_count = file->record_count;
    ImageReference *references = ALLOCATION_LIST_NEW(allocations, ImageReference, record_count);
    PlainReferences plain = {.items =
                                 ALLOCATION_LIST_NEW(allocations, PlainReference, record_count)};
    UrlRelation closest_relation = URL_IN_OTHER_DIRECTORY;
    for (int position = 0; position < record_count; position++) {
        const char *image = file->records[position].image;
        ImageReference *reference = &references[position];
        ImageUrl url = image_url_parse(image, allocations);
        if (url.path) {
            *reference = resolve_url(index, url, image);
            closest_relation = MAX(closest_relation, reference->relation);
        } else {
            reference->match = match_path(index, image);
            plain.items[plain.count++] =
                (PlainReference){.path = image, .match = &reference->match};
        }
    }
    match_plain_references(index, file->path, plain);
    PathMatch *matches = ALLOCATION_LIST_NEW(allocations, PathMatch, record_count);
    int renamed_count = 0;
    for (int position = 0; position < record_count; position++) {
        matches[position] =
            match_record(index, &file->records[position], references[position], closest_relation);
        renamed_count += references[position].url_path && matches[position].id >= 0 &&
                         closest_relation == URL_IN_OTHER_DIRECTORY;
    }
    if (renamed_count > 0) {
        log_info("%s: no URL has the directory %s, so %d are matched by the end of their path",
                 file->path, index->root_component, renamed_count);
    }
    mark_colliding_urls(index, file, references, matches);
    return matches;
}
