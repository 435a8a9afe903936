#include "experiments/labeling/binding.h"

// Shorter runs of selected images occur by chance in a longer file.
constexpr int MIN_SEQUENCE_LENGTH = 4;
constexpr int MIN_SET_SIZE = 3;
// The highest probability at which names that are all selected images are taken for no coincidence.
constexpr double MAX_COINCIDENCE_PROBABILITY = 0.01;

static HashMap index_round_entries(const Manifest *round, AllocationList *allocations) {
    HashMap indices = hash_map_create(round->entry_count, allocations);
    for (int index = 0; index < round->entry_count; index++) {
        hash_map_add(&indices, manifest_compute_name_key(round->entries[index].file), index);
    }
    return indices;
}

// Collects the content that several rounds give to each row.
typedef struct {
    Hash content;
    bool has_conflict;
} Proposal;

static void add_proposal(Proposal *proposal, Hash content) {
    proposal->has_conflict |=
        manifest_is_hash_set(proposal->content) && !hash_equals(proposal->content, content);
    proposal->content = content;
}

static void apply_proposals(Binding *binding, const Proposal *proposals, bool is_certain) {
    for (int index = 0; index < binding->row_count; index++) {
        BindingRow *row = &binding->rows[index];
        Proposal proposal = proposals[index];
        if (binding_is_bound(row) || !manifest_is_hash_set(proposal.content)) {
            continue;
        }
        if (!proposal.has_conflict && (is_certain || !manifest_is_hash_set(row->content_at_path))) {
            row->content = proposal.content;
        } else if (proposal.has_conflict || !hash_equals(proposal.content, row->content_at_path)) {
            row->is_ambiguous = true;
        }
    }
}

static bool starts_sequence(const Binding *binding, int first_row, const HashMap *entry_indices,
                            int entry_count) {
    for (int index = 0; index < entry_count; index++) {
        if (hash_map_find(entry_indices, binding->rows[first_row + index].name_key) != index) {
            return false;
        }
    }
    return true;
}

bool binding_apply_round_sequences(Binding *binding, ManifestList rounds) {
    Proposal *proposals = ALLOCATION_LIST_NEW(binding->allocations, Proposal, binding->row_count);
    bool is_found = false;
    for (int round_index = 0; round_index < rounds.manifest_count; round_index++) {
        const Manifest *round = &rounds.manifests[round_index];
        int entry_count = round->entry_count;
        if (entry_count < MIN_SEQUENCE_LENGTH && entry_count != binding->row_count) {
            continue;
        }
        HashMap entry_indices = index_round_entries(round, binding->allocations);
        for (int first_row = 0; first_row + entry_count <= binding->row_count; first_row++) {
            if (!starts_sequence(binding, first_row, &entry_indices, entry_count)) {
                continue;
            }
            is_found = true;
            for (int index = 0; index < entry_count; index++) {
                add_proposal(&proposals[first_row + index], round->entries[index].content);
            }
        }
    }
    apply_proposals(binding, proposals, true);
    return is_found;
}

static bool apply_round_sequence(Binding *binding, Manifest round) {
    ManifestList rounds = {.manifests = &round, .manifest_count = 1};
    return round.entry_count > 0 && binding_apply_round_sequences(binding, rounds);
}

// Sorted or few names are also what a file written by hand for this directory would have.
bool binding_apply_foreign_round(Binding *binding, const Manifest *round) {
    bool is_sorted = true;
    for (int index = 1; index < round->entry_count; index++) {
        is_sorted &= strcmp(round->entries[index - 1].file, round->entries[index].file) < 0;
    }
    return round->entry_count >= MIN_SEQUENCE_LENGTH && !is_sorted &&
           apply_round_sequence(binding, *round);
}

// Returns the number of unbound rows that name a selected image of `round`. `proposals` may be
// nullptr.
static int propose_by_name(const Binding *binding, const Manifest *round, Proposal *proposals) {
    HashMap entry_indices = index_round_entries(round, binding->allocations);
    int named_count = 0;
    for (int index = 0; index < binding->row_count; index++) {
        int entry_index = hash_map_find(&entry_indices, binding->rows[index].name_key);
        if (entry_index < 0 || binding_is_bound(&binding->rows[index])) {
            continue;
        }
        named_count++;
        if (proposals) {
            add_proposal(&proposals[index], round->entries[entry_index].content);
        }
    }
    return named_count;
}

static int count_unbound_rows(const Binding *binding) {
    int unbound_count = 0;
    for (int index = 0; index < binding->row_count; index++) {
        unbound_count += !binding_is_bound(&binding->rows[index]);
    }
    return unbound_count;
}

// Whether each selected image that still exists is named by the path that it has now.
static bool names_current_paths(const Binding *binding, const Manifest *round, bool is_ordered) {
    HashMap row_indices = hash_map_create(binding->row_count, binding->allocations);
    for (int index = 0; index < binding->row_count; index++) {
        hash_map_add(&row_indices, binding->rows[index].content_at_path, index);
    }
    for (int index = 0; index < round->entry_count; index++) {
        Hash content = round->entries[index].content;
        int row_index = hash_map_find(&row_indices, content);
        if (binding_has_image(binding, content) &&
            (row_index < 0 || (is_ordered && row_index != index))) {
            return false;
        }
    }
    return true;
}

void binding_apply_own_round(Binding *binding, const Manifest *round) {
    if (apply_round_sequence(binding, *round)) {
        return;
    }
    Proposal *proposals = ALLOCATION_LIST_NEW(binding->allocations, Proposal, binding->row_count);
    bool has_only_round_images =
        propose_by_name(binding, round, proposals) == count_unbound_rows(binding);
    // The same names in another order are a sorted file, unless each row still has its own image.
    if (!names_current_paths(binding, round, has_only_round_images)) {
        apply_proposals(binding, proposals, has_only_round_images);
        return;
    }
    HashMap round_contents = hash_map_create(round->entry_count, binding->allocations);
    for (int index = 0; index < round->entry_count; index++) {
        hash_map_add(&round_contents, round->entries[index].content, index);
    }
    for (int index = 0; index < binding->row_count; index++) {
        BindingRow *row = &binding->rows[index];
        if (!binding_is_bound(row) && hash_map_find(&round_contents, row->content_at_path) >= 0) {
            row->content = row->content_at_path;
        }
        if (binding_has_image(binding, proposals[index].content)) {
            proposals[index] = (Proposal){};
        }
    }
    apply_proposals(binding, proposals, true); // what remains are the replaced images
}

static bool has_any_image(const Binding *binding, const Manifest *round) {
    for (int index = 0; index < round->entry_count; index++) {
        if (binding_has_image(binding, round->entries[index].content)) {
            return true;
        }
    }
    return false;
}

// The probability that `name_count` random images are all among `entry_count` selected images.
static double compute_coincidence_probability(int name_count, int entry_count, int image_count) {
    double probability = 1;
    for (int index = 0; index < MIN(name_count, entry_count) && entry_count < image_count;
         index++) {
        probability *= (double)(entry_count - index) / (image_count - index);
    }
    return probability;
}

typedef enum {
    COVERS_NONE,
    COVERS_SOME_ROWS,
    COVERS_ALL_ROWS,
    COVERS_EXACTLY
} RoundCoverage;

static RoundCoverage compute_coverage(const Binding *binding, const Manifest *round,
                                      int unbound_count) {
    int named_count = has_any_image(binding, round) ? propose_by_name(binding, round, nullptr) : 0;
    if (named_count < unbound_count) {
        return named_count > 0 ? COVERS_SOME_ROWS : COVERS_NONE;
    }
    return named_count == round->entry_count ? COVERS_EXACTLY : COVERS_ALL_ROWS;
}

void binding_apply_round_sets(Binding *binding, ManifestList rounds) {
    int unbound_count = count_unbound_rows(binding);
    if (unbound_count == 0) {
        return;
    }
    RoundCoverage *coverages =
        ALLOCATION_LIST_NEW(binding->allocations, RoundCoverage, rounds.manifest_count);
    RoundCoverage best_coverage = COVERS_SOME_ROWS;
    for (int index = 0; index < rounds.manifest_count; index++) {
        coverages[index] = compute_coverage(binding, &rounds.manifests[index], unbound_count);
        best_coverage = MAX(best_coverage, coverages[index]);
    }
    Proposal *proposals = ALLOCATION_LIST_NEW(binding->allocations, Proposal, binding->row_count);
    int entry_count = 0;
    for (int index = 0; index < rounds.manifest_count; index++) {
        if (coverages[index] == best_coverage) {
            propose_by_name(binding, &rounds.manifests[index], proposals);
            entry_count += rounds.manifests[index].entry_count;
        }
    }
    for (int index = 0; index < binding->row_count; index++) {
        if (!binding_is_bound(&binding->rows[index]) &&
            !manifest_is_hash_set(proposals[index].content)) {
            return;
        }
    }
    double probability =
        compute_coincidence_probability(unbound_count, entry_count, binding->images->train_count);
    apply_proposals(binding, proposals,
                    unbound_count >= MIN_SET_SIZE && probability <= MAX_COINCIDENCE_PROBABILITY);
}
