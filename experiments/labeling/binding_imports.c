// A row is bound to the content of an earlier import only if its name and its label are unchanged.
// That image was given that label, so even a wrong guess about the file mislabels nothing.
#include "experiments/labeling/binding.h"

#include "core/base/string_buffer.h"

// A file with fewer rows may repeat rows of another file by chance.
constexpr int MIN_EXCERPT_ROW_COUNT = 4;

static Hash compute_row_key(Hash name_key, const char *label_key) {
    return hash_string(name_key, label_key);
}

// The labeled rows that are not bound yet.
typedef struct {
    HashMap by_name;
    HashMap by_name_and_label;
    HashMap by_content_at_path;
} RowIndex;

static RowIndex index_rows(const Binding *binding) {
    RowIndex index = {
        .by_name = hash_map_create(binding->labeled_count, binding->allocations),
        .by_name_and_label = hash_map_create(binding->labeled_count, binding->allocations),
        .by_content_at_path = hash_map_create(binding->labeled_count, binding->allocations),
    };
    for (int row_index = 0; row_index < binding->row_count; row_index++) {
        const BindingRow *row = &binding->rows[row_index];
        if (*row->label_key && !binding_is_bound(row)) {
            Hash row_key = compute_row_key(row->name_key, row->label_key);
            hash_map_add(&index.by_name, row->name_key, row_index);
            hash_map_add(&index.by_name_and_label, row_key, row_index);
            hash_map_add(&index.by_content_at_path, row->content_at_path, row_index);
        }
    }
    return index;
}

// Counts of the entries of one import. An entry is displaced if its path has other content now.
typedef struct {
    const Manifest *import;
    bool is_same_file;
    int named_count;        // a row has its name
    int unchanged_count;    // a row has its name and its label
    int existing_count;     // its image still exists
    int displaced_count;    // named and displaced
    int relabeled_count;    // named, displaced and not unchanged
    int moved_count;        // existing and displaced
    int followed_count;     // moved, and the row with its new name has its label
    int contradicted_count; // moved, and the row with its new name has another label
    bool has_reused_names;  // since the import, a name has passed from one image to another
} Comparison;

static void compare_entry(const Binding *binding, const RowIndex *index, const ManifestEntry *entry,
                          Comparison *comparison) {
    Hash name_key = manifest_compute_name_key(entry->file);
    int named_row = hash_map_find(&index->by_name, name_key);
    Hash row_key = compute_row_key(name_key, entry->label_key);
    bool is_unchanged = hash_map_find(&index->by_name_and_label, row_key) >= 0;
    int path_id = image_set_find_file(binding->images, entry->file);
    Hash content_at_path = path_id >= 0 ? binding->images->content_hashes[path_id] : (Hash){};
    if (named_row >= 0) {
        content_at_path = binding->rows[named_row].content_at_path;
    }
    bool is_displaced = !hash_equals(content_at_path, entry->content);
    bool is_existing = binding_has_image(binding, entry->content);
    comparison->named_count += named_row >= 0;
    comparison->unchanged_count += is_unchanged;
    comparison->existing_count += is_existing;
    comparison->displaced_count += named_row >= 0 && is_displaced;
    comparison->relabeled_count += named_row >= 0 && is_displaced && !is_unchanged;
    comparison->has_reused_names |= manifest_is_hash_set(content_at_path) &&
                                    !hash_equals(content_at_path, entry->content_at_path) &&
                                    binding_has_image(binding, entry->content_at_path);
    if (!is_existing || !is_displaced) {
        return;
    }
    comparison->moved_count++;
    int new_row = hash_map_find(&index->by_content_at_path, entry->content);
    if (new_row >= 0) {
        bool has_same_label = string_equals(binding->rows[new_row].label_key, entry->label_key);
        comparison->followed_count += has_same_label;
        comparison->contradicted_count += !has_same_label;
    }
}

static Comparison compare_import(const Binding *binding, const RowIndex *index,
                                 const Manifest *import) {
    Comparison comparison = {.import = import,
                             .is_same_file =
                                 string_equals(import->label_file_path, binding->label_file_path)};
    // The selected images of one round say nothing about those of another.
    if (manifest_is_hash_set(binding->round_hash) &&
        !hash_equals(binding->round_hash, import->round_hash)) {
        return comparison;
    }
    for (int entry_index = 0; entry_index < import->entry_count; entry_index++) {
        compare_entry(binding, index, &import->entries[entry_index], &comparison);
    }
    return comparison;
}

static bool is_relabeled(const Comparison *comparison) {
    return comparison->relabeled_count > 0 &&
           4 * comparison->relabeled_count >= comparison->displaced_count;
}

static bool is_revision(const Binding *binding, const Comparison *comparison) {
    int entry_count = comparison->import->entry_count;
    if (comparison->existing_count == 0 && is_relabeled(comparison)) { // other images altogether
        return false;
    }
    if (comparison->is_same_file) {
        return 2 * comparison->named_count > MIN(entry_count, binding->labeled_count);
    }
    return 2 * comparison->unchanged_count > entry_count ||
           comparison->unchanged_count >= MAX(binding->labeled_count, MIN_EXCERPT_ROW_COUNT);
}

static bool is_rewrite(const Binding *binding, const Comparison *comparison, bool lists_round) {
    int followed_count = comparison->followed_count;
    int min_followed_count = comparison->relabeled_count > 0 ? (comparison->moved_count + 1) / 2
                                                             : comparison->moved_count;
    if (followed_count < MAX(min_followed_count, 1) || comparison->contradicted_count > 0) {
        return false;
    }
    // A few rows can agree by chance, so they count only in a file whose old rows were edited.
    bool is_edited = comparison->is_same_file && !lists_round &&
                     comparison->unchanged_count < comparison->import->entry_count;
    return is_edited || 2 * followed_count > binding->labeled_count;
}

static bool is_closer(const Comparison *candidate, const Comparison *best) {
    if (!best->import || candidate->unchanged_count != best->unchanged_count) {
        return !best->import || candidate->unchanged_count > best->unchanged_count;
    }
    return candidate->is_same_file && !best->is_same_file;
}

ImportEvidence binding_examine_imports(const Binding *binding, ManifestList imports,
                                       bool lists_round) {
    RowIndex index = index_rows(binding);
    ImportEvidence evidence = {};
    Comparison best = {};
    for (int import_index = 0; import_index < imports.manifest_count; import_index++) {
        Comparison comparison = compare_import(binding, &index, &imports.manifests[import_index]);
        if (is_rewrite(binding, &comparison, lists_round)) {
            evidence.rewritten = comparison.import;
        }
        if (is_revision(binding, &comparison) && is_closer(&comparison, &best)) {
            best = comparison;
        }
    }
    if (!best.import) {
        return evidence;
    }
    evidence.previous = best.import;
    evidence.is_relabeled = best.relabeled_count > 1 && is_relabeled(&best);
    evidence.has_all_previous_names = best.named_count == best.import->entry_count;
    if (best.unchanged_count == MAX(best.import->entry_count, binding->labeled_count)) {
        evidence.rewritten = nullptr;
    }
    return evidence;
}

void binding_apply_rewrite(Binding *binding, const Manifest *rewritten) {
    RowIndex index = index_rows(binding);
    HashMap contents = hash_map_create(rewritten->entry_count, binding->allocations);
    for (int entry_index = 0; entry_index < rewritten->entry_count; entry_index++) {
        hash_map_add(&contents, rewritten->entries[entry_index].content, entry_index);
    }
    for (int entry_index = 0; entry_index < rewritten->entry_count; entry_index++) {
        const ManifestEntry *entry = &rewritten->entries[entry_index];
        Hash row_key = compute_row_key(manifest_compute_name_key(entry->file), entry->label_key);
        int row_index = hash_map_find(&index.by_name_and_label, row_key);
        if (row_index >= 0 && !binding_has_image(binding, entry->content) &&
            hash_map_find(&contents, binding->rows[row_index].content_at_path) < 0) {
            binding->rows[row_index].content = entry->content;
        }
    }
}

static void apply_import(Binding *binding, const Comparison *comparison) {
    const Manifest *import = comparison->import;
    HashMap by_name = hash_map_create(import->entry_count, binding->allocations);
    HashMap by_row_key = hash_map_create(import->entry_count, binding->allocations);
    // Entries with one name and label, from rounds before and after a renumbering, form a list.
    int *next_entries = ALLOCATION_LIST_NEW(binding->allocations, int, import->entry_count);
    for (int index = import->entry_count - 1; index >= 0; index--) {
        Hash name_key = manifest_compute_name_key(import->entries[index].file);
        Hash row_key = compute_row_key(name_key, import->entries[index].label_key);
        int *first_entry = hash_map_add(&by_row_key, row_key, index);
        next_entries[index] = *first_entry;
        *first_entry = index;
        hash_map_add(&by_name, name_key, index);
    }
    for (BindingRow *row = binding->rows; row < binding->rows + binding->row_count; row++) {
        Hash row_key = compute_row_key(row->name_key, row->label_key);
        int unchanged_entry = hash_map_find(&by_row_key, row_key);
        if (unchanged_entry >= 0) {
            *hash_map_add(&by_row_key, row_key, 0) = next_entries[unchanged_entry];
        }
        if (binding_is_bound(row)) {
            continue;
        }
        int entry_index =
            unchanged_entry >= 0 ? unchanged_entry : hash_map_find(&by_name, row->name_key);
        if (entry_index < 0) { // added before or after the names were reused
            row->is_ambiguous |= comparison->has_reused_names;
            continue;
        }
        Hash content = import->entries[entry_index].content;
        if (unchanged_entry >= 0 || hash_equals(content, row->content_at_path) ||
            !manifest_is_hash_set(row->content_at_path)) {
            row->content = content;
        } else { // a new label, for the former image or for the one that has its name now
            row->is_ambiguous |=
                comparison->has_reused_names || binding_has_image(binding, content);
        }
    }
}

// A file may combine several imported ones, so each pass applies the closest that is left.
void binding_apply_imports(Binding *binding, ManifestList imports) {
    bool *is_excluded = ALLOCATION_LIST_NEW(binding->allocations, bool, imports.manifest_count);
    while (true) {
        RowIndex index = index_rows(binding);
        Comparison best = {};
        for (int import_index = 0; import_index < imports.manifest_count; import_index++) {
            if (is_excluded[import_index]) {
                continue;
            }
            Comparison comparison =
                compare_import(binding, &index, &imports.manifests[import_index]);
            // Rows only ever become bound, so an import that is no revision stays none.
            is_excluded[import_index] = !is_revision(binding, &comparison);
            if (!is_excluded[import_index] && is_closer(&comparison, &best)) {
                best = comparison;
            }
        }
        if (!best.import) {
            return;
        }
        is_excluded[best.import - imports.manifests] = true;
        apply_import(binding, &best);
    }
}
