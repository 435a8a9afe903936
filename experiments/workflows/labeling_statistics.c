#include "experiments/workflows/labeling_statistics.h"

#include <math.h>

#include "al/algorithms/class_counts.h"
#include "al/algorithms/neighbors.h"

static double compute_coverage(Matrix embedding, const int *rows, int row_count) {
    AUTO_FREE float *squared_distances =
        neighbors_compute_min_distances(embedding, rows, row_count);
    double similarity_sum = 0;
    for (int row = 0; row < embedding.row_count; row++) {
        similarity_sum += expf(-squared_distances[row]);
    }
    return similarity_sum / embedding.row_count;
}

static double compute_coverage_with_selection(Matrix embedding, LabeledSet labeled,
                                              const int *selected_rows, int selected_count) {
    int row_count = labeled.labeled_count + selected_count;
    AUTO_FREE int *rows = NEW(int, row_count);
    for (int i = 0; i < labeled.labeled_count; i++) {
        rows[i] = labeled.indices[i];
    }
    memcpy(rows + labeled.labeled_count, selected_rows, selected_count * sizeof *rows);
    return compute_coverage(embedding, rows, row_count);
}

static ClassStatistics *create_class_statistics(const Labels *labels) {
    int class_count = labels->classes.class_count;
    AUTO_FREE int *labeled_counts =
        count_labels_by_class(labels->pool.labels, labels->pool.labeled_count, class_count);
    ClassStatistics *classes = NEW(ClassStatistics, class_count);
    for (int label = 0; label < class_count; label++) {
        classes[label] = (ClassStatistics){
            .name = string_copy(labels->classes.names[label]),
            .labeled_count = labeled_counts[label],
        };
    }
    return classes;
}

void labeling_statistics_init(LabelingStatistics *statistics, Matrix pool_embedding,
                              const Labels *labels, const int *selected_rows, int selected_count) {
    LabeledSet labeled = labels->pool;
    *statistics = (LabelingStatistics){
        .image_count = pool_embedding.row_count,
        .labeled_count = labeled.labeled_count,
        .pending_validation_count = labels->pending_count,
        .classes = create_class_statistics(labels),
        .class_count = labels->classes.class_count,
        .coverage = compute_coverage(pool_embedding, labeled.indices, labeled.labeled_count),
        .selected_count = selected_count,
    };
    if (selected_count > 0) {
        statistics->coverage_with_selection =
            compute_coverage_with_selection(pool_embedding, labeled, selected_rows, selected_count);
    }
}

void labeling_statistics_deinit(LabelingStatistics *statistics) {
    for (int label = 0; label < statistics->class_count; label++) {
        free(statistics->classes[label].name);
    }
    free(statistics->classes);
    *statistics = (LabelingStatistics){};
}

Json *labeling_statistics_to_json(const LabelingStatistics *statistics) {
    Json *json = json_create_object();
    json_add_number(json, "images", statistics->image_count);
    json_add_number(json, "labeled", statistics->labeled_count);
    Json *class_counts = json_add_object(json, "class_counts");
    for (int label = 0; label < statistics->class_count; label++) {
        const ClassStatistics *entry = &statistics->classes[label];
        json_add_number(class_counts, entry->name, entry->labeled_count);
    }
    json_add_number(json, "coverage", statistics->coverage);
    if (statistics->selected_count > 0) {
        json_add_number(json, "coverage_with_picks", statistics->coverage_with_selection);
    }
    return json;
}
