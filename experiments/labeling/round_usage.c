#include "experiments/labeling/round_usage.h"

typedef struct {
    const Manifest *manifest;
    int *image_ids; // the original id for each entry, or NO_IMAGE
    double listed_fraction;
} MatchedRound;

static MatchedRound match_round(const ImageResolver *resolver, const Dataset *dataset,
                                const Manifest *manifest, const bool *is_listed) {
    MatchedRound round = {
        .manifest = manifest,
        .image_ids = ALLOCATION_LIST_NEW(resolver->allocations, int, manifest->entry_count),
    };
    int existing_count = 0;
    int listed_count = 0;
    for (int index = 0; index < manifest->entry_count; index++) {
        int id = hash_map_find(&resolver->ids_by_content, manifest->entries[index].content);
        id = id >= 0 ? dataset_get_original_id(dataset, id) : NO_IMAGE;
        round.image_ids[index] = id;
        existing_count += id != NO_IMAGE;
        listed_count += id != NO_IMAGE && is_listed[id];
    }
    round.listed_fraction = (double)listed_count / MAX(existing_count, 1);
    return round;
}

static MatchedRound *match_rounds(const ImageResolver *resolver, const Dataset *dataset,
                                  const bool *is_listed, int *round_count) {
    ManifestList lists[] = {resolver->history.rounds, resolver->file_rounds};
    MatchedRound *rounds = ALLOCATION_LIST_NEW(resolver->allocations, MatchedRound,
                                               lists[0].manifest_count + lists[1].manifest_count);
    *round_count = 0;
    for (int list_index = 0; list_index < COUNT_OF(lists); list_index++) {
        for (int index = 0; index < lists[list_index].manifest_count; index++) {
            const Manifest *manifest = &lists[list_index].manifests[index];
            if (manifest->has_prior_label_count) {
                rounds[*round_count] = match_round(resolver, dataset, manifest, is_listed);
                (*round_count)++;
            }
        }
    }
    return rounds;
}

static void apply_round(const MatchedRound *round, const bool *is_listed,
                        const double *max_fractions, RoundUsage *usage) {
    const Manifest *manifest = round->manifest;
    bool is_used = false;
    for (int index = 0; index < manifest->entry_count; index++) {
        int id = round->image_ids[index];
        if (id != NO_IMAGE && is_listed[id] && round->listed_fraction >= max_fractions[id]) {
            is_used = true;
            // An image that two rounds selected was left unlabeled in the earlier one.
            usage->prior_label_counts[id] =
                MAX(usage->prior_label_counts[id], manifest->prior_label_count);
        }
    }
    for (int index = 0; is_used && index < manifest->entry_count; index++) {
        if (round->image_ids[index] != NO_IMAGE && manifest->entries[index].is_validation) {
            usage->is_validation[round->image_ids[index]] = true;
        }
    }
}

RoundUsage round_usage_compute(const ImageResolver *resolver, const Dataset *dataset,
                               const bool *is_listed) {
    int image_count = dataset->images.image_count;
    RoundUsage usage = {
        .is_validation = ALLOCATION_LIST_NEW(resolver->allocations, bool, image_count),
        .prior_label_counts = ALLOCATION_LIST_NEW(resolver->allocations, int, image_count),
    };
    for (int id = 0; id < image_count; id++) {
        usage.prior_label_counts[id] = UNKNOWN_LABEL_COUNT;
    }
    int round_count;
    const MatchedRound *rounds = match_rounds(resolver, dataset, is_listed, &round_count);
    AUTO_FREE double *max_fractions = NEW(double, image_count);
    for (const MatchedRound *round = rounds; round < rounds + round_count; round++) {
        for (int index = 0; index < round->manifest->entry_count; index++) {
            int id = round->image_ids[index];
            if (id != NO_IMAGE) {
                max_fractions[id] = MAX(max_fractions[id], round->listed_fraction);
            }
        }
    }
    for (int index = 0; index < round_count; index++) {
        apply_round(&rounds[index], is_listed, max_fractions, &usage);
    }
    return usage;
}
