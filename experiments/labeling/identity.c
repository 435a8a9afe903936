// The evidence, strongest first: a content hash in the row; labels that show the file to have been
// rewritten for the present names; the selected images of a round in order; an earlier import of
// the file; the selected images of rounds in any order. A row without evidence means the image at
// its path.
#include "experiments/labeling/identity.h"

#include <strings.h>

#include "core/os/file.h"
#include "experiments/labeling/binding.h"
#include "experiments/labeling/label_key.h"
#include "experiments/labeling/normalize.h"

bool image_resolver_init(ImageResolver *resolver, const ImageSet *images,
                         AllocationList *allocations, Error *error) {
    *resolver = (ImageResolver){
        .allocations = allocations,
        .images = images,
        .paths = path_index_create(images, allocations),
        .ids_by_content = hash_map_create(images->image_count, allocations),
    };
    for (int id = 0; id < images->image_count; id++) {
        hash_map_add(&resolver->ids_by_content, images->content_hashes[id], id);
    }
    return history_read(images->root_directory, allocations, &resolver->history, error);
}

static bool init_row(Binding *binding, const LabelRecord *record, PathMatch match, BindingRow *row,
                     Error *error) {
    *row = (BindingRow){
        .name_key = manifest_compute_name_key(match.name),
        .label_key = label_key_compute(record->label, binding->allocations),
        .content_at_path = match.id >= 0 ? binding->images->content_hashes[match.id] : (Hash){},
    };
    if (!row->label_key || (*row->label_key && match.id < 0 &&
                            !normalize_fold_case(record->image, binding->allocations))) {
        return error_set_invalid_input(
            error, "%s is not UTF-8 text; in a spreadsheet, save the file as \"CSV UTF-8\"",
            record->location);
    }
    binding->labeled_count += *row->label_key != '\0';
    if (strcasecmp(record->content_hash, CURRENT_CONTENT) == 0) {
        row->content = row->content_at_path;
        return true;
    }
    // pandas writes a marker into the empty cells of rows that were added by hand.
    const char *hash_key = label_key_compute(record->content_hash, binding->allocations);
    if (manifest_parse_hash(record->content_hash, &row->content) ||
        (hash_key && label_key_is_missing(hash_key))) {
        return true;
    }
    return error_set_invalid_input(error,
                                   "%s: " CONTENT_HASH_COLUMN
                                   " is \"%s\"; it must be as alba wrote it, empty, "
                                   "or \"" CURRENT_CONTENT "\"",
                                   record->location, record->content_hash);
}

// The rounds that a label file may come from. One that does not exist has no entries.
typedef struct {
    Manifest adjacent; // the manifest in the label file's directory
    bool is_own;       // the file is the picks.csv of `adjacent`
    // The round with exactly the file's names. The image directory may have moved, or the selected
    // images may be those of another directory.
    Manifest foreign;
} FileRounds;

static bool read_file_rounds(Binding *binding, FileRounds *rounds, Error *error) {
    *rounds = (FileRounds){};
    const char *directory =
        allocation_list_add(binding->allocations, path_get_directory(binding->label_file_path));
    char *path =
        allocation_list_add(binding->allocations, path_join(directory, MANIFEST_FILE_NAME));
    if (!file_is_absent(path)) {
        rounds->is_own = string_ends_with(binding->label_file_path, "/" PICKS_FILE_NAME);
        if (!manifest_read(path, binding->allocations, &rounds->adjacent, error)) {
            return false;
        }
        binding->round_hash = rounds->is_own ? manifest_compute_hash(&rounds->adjacent) : (Hash){};
    }
    Hash names_key = {};
    for (int index = 0; index < binding->row_count; index++) {
        names_key = hash_join(names_key, binding->rows[index].name_key);
    }
    return history_find_round(names_key, binding->allocations, &rounds->foreign, error);
}

static ManifestList append_round(ManifestList rounds, Manifest round, AllocationList *allocations) {
    ManifestList result = {
        .manifests = ALLOCATION_LIST_NEW(allocations, Manifest, rounds.manifest_count + 1)};
    bool is_listed = round.entry_count == 0;
    Hash hash = manifest_compute_hash(&round);
    for (int index = 0; index < rounds.manifest_count; index++) {
        is_listed |= hash_equals(manifest_compute_hash(&rounds.manifests[index]), hash);
        result.manifests[result.manifest_count++] = rounds.manifests[index];
    }
    if (!is_listed) {
        result.manifests[result.manifest_count++] = round;
    }
    return result;
}

// Returns whether the file is a round's picks.csv or contains one.
static bool apply_rounds(Binding *binding, FileRounds file_rounds, ManifestList rounds) {
    if (file_rounds.is_own) {
        binding_apply_own_round(binding, &file_rounds.adjacent);
        return true;
    }
    ManifestList adjacent = {.manifests = &file_rounds.adjacent,
                             .manifest_count = file_rounds.adjacent.entry_count > 0};
    bool lists_adjacent_round = binding_apply_round_sequences(binding, adjacent);
    if (binding_apply_round_sequences(binding, rounds) || lists_adjacent_round) {
        return true;
    }
    return binding_apply_foreign_round(binding, &file_rounds.foreign);
}

static void bind_rows(Binding *binding, History history, FileRounds file_rounds,
                      ImageResolution *resolution) {
    bool is_own = file_rounds.is_own;
    // The rounds are applied to a copy, because an earlier import can overrule them.
    Binding by_rounds = *binding;
    by_rounds.rows = ALLOCATION_LIST_NEW(binding->allocations, BindingRow, binding->row_count);
    memcpy(by_rounds.rows, binding->rows, binding->row_count * sizeof(BindingRow));
    bool lists_round = apply_rounds(&by_rounds, file_rounds, history.rounds);
    ImportEvidence evidence = binding_examine_imports(binding, history.imports, lists_round);
    if (evidence.rewritten) {
        resolution->import.was_rewritten = true;
        binding_apply_rewrite(binding, evidence.rewritten);
        return;
    }
    const Manifest *previous = evidence.previous;
    if (previous && evidence.has_all_previous_names) {
        resolution->import.was_rewritten = previous->was_rewritten;
        bool is_same_file = string_equals(previous->label_file_path, binding->label_file_path);
        resolution->superseded_import = is_same_file ? previous : nullptr;
    }
    bool overrules_rounds = resolution->import.was_rewritten || (is_own && evidence.is_relabeled);
    if (!overrules_rounds) {
        binding->rows = by_rounds.rows;
    }
    binding_apply_imports(binding, history.imports);
    if (!overrules_rounds && !is_own) {
        binding_apply_round_sets(
            binding, append_round(history.rounds, file_rounds.adjacent, binding->allocations));
    }
}

static bool check_unambiguous(const Binding *binding, const BindingRow *row,
                              const LabelRecord *record, PathMatch match, Error *error) {
    if (binding_is_bound(row)) {
        return true;
    }
    if (match.id == AMBIGUOUS_IMAGE) {
        return error_set_invalid_input(
            error,
            "%s: \"%s\" could be several images of %s; give its path in that directory, with its "
            "extension, or name the subdirectory that the labels are for. In Label Studio, import "
            "alba's task file",
            record->location, record->image, binding->images->root_directory);
    }
    if (row->is_ambiguous && match.id >= 0) {
        return error_set_invalid_input(
            error,
            "%s: images of %s have been renamed or changed, and \"%s\" could mean the image that "
            "has this name now or one that had it before. For the present image, add a column "
            "\"" CONTENT_HASH_COLUMN "\" with the value \"" CURRENT_CONTENT "\" in such rows. For "
            "the former one, pass the round's own picks.csv, or restore the former file names and "
            "run this command once",
            record->location, binding->images->root_directory, match.name);
    }
    return true;
}

static ResolvedImage resolve_row(const Binding *binding, const BindingRow *row, PathMatch match) {
    ResolvedImage image = {.id = MAX(match.id, NO_IMAGE), .name = match.name};
    if (binding_is_bound(row) && !hash_equals(row->content, row->content_at_path)) {
        image.id = hash_map_find(binding->ids_by_content, row->content);
        image.is_replaced = image.id < 0 && match.id >= 0;
    }
    return image;
}

static bool needs_evidence(const Binding *binding) {
    for (int index = 0; index < binding->row_count; index++) {
        if (*binding->rows[index].label_key && !binding_is_bound(&binding->rows[index])) {
            return true;
        }
    }
    return false;
}

bool image_resolver_resolve(ImageResolver *resolver, const LabelFile *file,
                            ImageResolution *resolution, Error *error) {
    AllocationList *allocations = resolver->allocations;
    const char *real_path = allocation_list_add(allocations, realpath(file->path, nullptr));
    const PathMatch *matches = matching_match_records(&resolver->paths, file);
    Binding binding = {
        .allocations = allocations,
        .images = resolver->images,
        .ids_by_content = &resolver->ids_by_content,
        .label_file_path = real_path ? real_path : file->path,
        .rows = ALLOCATION_LIST_NEW(allocations, BindingRow, file->record_count),
        .row_count = file->record_count,
    };
    for (int index = 0; index < file->record_count; index++) {
        if (!init_row(&binding, &file->records[index], matches[index], &binding.rows[index],
                      error)) {
            return false;
        }
    }
    *resolution = (ImageResolution){
        .images = ALLOCATION_LIST_NEW(allocations, ResolvedImage, file->record_count)};
    FileRounds rounds;
    if (!read_file_rounds(&binding, &rounds, error)) {
        return false;
    }
    resolver->file_rounds = append_round(resolver->file_rounds, rounds.adjacent, allocations);
    resolver->file_rounds = append_round(resolver->file_rounds, rounds.foreign, allocations);
    bool is_recorded = needs_evidence(&binding);
    if (is_recorded) {
        bind_rows(&binding, resolver->history, rounds, resolution);
    }
    Manifest *import = &resolution->import;
    import->entries = ALLOCATION_LIST_NEW(allocations, ManifestEntry, binding.labeled_count);
    import->label_file_path = binding.label_file_path;
    import->round_hash = binding.round_hash;
    for (int index = 0; index < file->record_count; index++) {
        const BindingRow *row = &binding.rows[index];
        resolution->images[index] = resolve_row(&binding, row, matches[index]);
        if (!*row->label_key) {
            continue;
        }
        if (!check_unambiguous(&binding, row, &file->records[index], matches[index], error)) {
            return false;
        }
        ManifestEntry entry = {
            .file = matches[index].name,
            .content = binding_is_bound(row) ? row->content : row->content_at_path,
            .label_key = row->label_key,
            .content_at_path = row->content_at_path,
        };
        if (is_recorded && manifest_is_hash_set(entry.content)) {
            import->entries[import->entry_count++] = entry;
        }
    }
    return true;
}

void image_resolver_commit(const ImageResolver *resolver, const ImageResolution *resolution) {
    if (resolution->import.entry_count > 0) {
        history_add_import(resolver->images->root_directory, &resolution->import,
                           resolution->superseded_import);
    }
}
