// Internal to identity.h: the evidence that binds the rows of one label file to image content.
#pragma once

#include "core/base/hash_map.h"
#include "data/datasets/image_set.h"
#include "experiments/labeling/history.h"

typedef struct {
    Hash name_key;
    const char *label_key; // empty for an unlabeled row
    Hash content_at_path;  // of the image that has the row's name now; zero if there is none
    Hash content;          // of the image that the row means; zero until it is bound
    bool is_ambiguous;     // if it stays unbound, its name may or may not be a former one
} BindingRow;

typedef struct {
    AllocationList *allocations;
    const ImageSet *images;
    const HashMap *ids_by_content;
    const char *label_file_path; // its real path
    Hash round_hash;             // as in Manifest
    BindingRow *rows;
    int row_count;
    int labeled_count;
} Binding;

static inline bool binding_is_bound(const BindingRow *row) {
    return manifest_is_hash_set(row->content);
}

static inline bool binding_has_image(const Binding *binding, Hash content) {
    return hash_map_find(binding->ids_by_content, content) >= 0;
}

// Evidence from the selected images of rounds (binding_rounds.c).

// Binds the rows of a picks.csv by the manifest beside it.
void binding_apply_own_round(Binding *binding, const Manifest *round);
// Binds the runs of rows that list a round's selected images in order. Returns whether there is
// one.
bool binding_apply_round_sequences(Binding *binding, ManifestList rounds);
// The same for a round of another image directory whose selected images are exactly the rows.
bool binding_apply_foreign_round(Binding *binding, const Manifest *round);
// Binds the remaining rows if all are selected images, as in a picks.csv that was sorted or
// shortened.
void binding_apply_round_sets(Binding *binding, ManifestList rounds);

// Evidence from earlier imports (binding_imports.c).

typedef struct {
    const Manifest *previous;  // the import of which the file is a revision, or nullptr
    const Manifest *rewritten; // one whose labels the file repeats under the images' new names
    bool is_relabeled;         // many labels changed in rows whose images have moved
    bool has_all_previous_names;
} ImportEvidence;

ImportEvidence binding_examine_imports(const Binding *binding, ManifestList imports,
                                       bool lists_round);
// Binds every row to the image that has its name now, unless that image replaced the labeled one.
void binding_apply_rewrite(Binding *binding, const Manifest *rewritten);
// Binds the rows that an earlier import had with the same name and label.
void binding_apply_imports(Binding *binding, ManifestList imports);
