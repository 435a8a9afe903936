// The JSON form is hashed into the store key of the next round's selection, so the keys of "notes"
// and their order must not change.
#include "al/selection/selection.h"

#include <math.h>

#include "core/base/string_buffer.h"

static const char *const REGIME_NAMES[] = {
    [REGIME_NONE] = nullptr,
    [REGIME_LOW] = "low",
    [REGIME_HIGH] = "high",
    [REGIME_RANDOM] = "random",
};

static Json *get_or_create_values(Diagnostics *diagnostics) {
    if (!diagnostics->values) {
        diagnostics->values = json_create_object();
    }
    return diagnostics->values;
}

void diagnostics_set_number(Diagnostics *diagnostics, const char *key, double value) {
    json_set(get_or_create_values(diagnostics), key, json_create_number(value));
}

void diagnostics_set_flag(Diagnostics *diagnostics, const char *key) {
    json_set(get_or_create_values(diagnostics), key, json_create_bool(true));
}

void diagnostics_set_estimate(Diagnostics *diagnostics, const char *group, const char *key,
                              double mean, double standard_error) {
    Json *estimate = json_create_object();
    json_add_number(estimate, "mean", mean);
    if (!isnan(standard_error)) {
        json_add_number(estimate, "standard_error", standard_error);
    }
    Json *values = get_or_create_values(diagnostics);
    Json *estimates = json_get(values, group);
    if (!estimates) {
        estimates = json_add_object(values, group);
    }
    json_set(estimates, key, estimate);
}

const char *regime_get_name(Regime regime) {
    return REGIME_NAMES[regime];
}

Selection *selection_create(int index_count) {
    Selection *selection = NEW(Selection, 1);
    selection->indices = NEW(int, index_count);
    selection->index_count = index_count;
    return selection;
}

void selection_destroy(Selection *selection) {
    if (!selection) {
        return;
    }
    for (int i = 0; i < selection->state.part_count; i++) {
        selection_destroy(selection->state.parts[i]);
    }
    free(selection->state.parts);
    selection_destroy(selection->state.inner);
    free(selection->state.radii);
    json_destroy(selection->diagnostics.values);
    free(selection->indices);
    free(selection);
}

// The first diagnostics, depth first, that satisfy `predicate`; or nullptr.
static const Diagnostics *find_diagnostics(const Selection *selection,
                                           bool (*predicate)(const Diagnostics *)) {
    if (!selection) {
        return nullptr;
    }
    if (predicate(&selection->diagnostics)) {
        return &selection->diagnostics;
    }
    const Diagnostics *match = find_diagnostics(selection->state.inner, predicate);
    for (int i = 0; !match && i < selection->state.part_count; i++) {
        match = find_diagnostics(selection->state.parts[i], predicate);
    }
    return match;
}

static bool has_candidate_cap(const Diagnostics *diagnostics) {
    return diagnostics->candidate_cap > 0;
}

static bool has_random_fallback(const Diagnostics *diagnostics) {
    return diagnostics->used_random_fallback;
}

int selection_find_candidate_cap(const Selection *selection) {
    const Diagnostics *match = find_diagnostics(selection, has_candidate_cap);
    return match ? match->candidate_cap : 0;
}

bool selection_has_random_fallback(const Selection *selection) {
    return find_diagnostics(selection, has_random_fallback) != nullptr;
}

Json *selection_notes_to_json(const Selection *selection) {
    if (!selection) {
        return nullptr;
    }
    const Diagnostics *diagnostics = &selection->diagnostics;
    const StrategyState *state = &selection->state;
    Json *notes = json_create_object();
    if (diagnostics->candidate_cap > 0) {
        json_add_number(notes, "candidates", diagnostics->candidate_cap);
    }
    if (diagnostics->used_random_fallback) {
        json_add_string(notes, "fallback", RANDOM_FALLBACK_MESSAGE);
    }
    if (state->radii) {
        json_add_number(notes, "coverage", state->coverage);
    }
    JSON_EACH (value, diagnostics->values) {
        json_set(notes, json_get_key(value), json_copy(value));
    }
    if (state->radii) {
        json_set(notes, "radii", json_from_doubles(state->radii, state->radius_count));
    }
    if (state->regime != REGIME_NONE) {
        json_add_string(notes, "regime", regime_get_name(state->regime));
    }
    if (state->inner) {
        json_set(notes, "inner", selection_notes_to_json(state->inner));
    }
    if (state->parts) {
        Json *parts = json_add_array(notes, "parts");
        for (int i = 0; i < state->part_count; i++) {
            json_append(parts, selection_notes_to_json(state->parts[i]));
        }
    }
    return notes;
}

Json *selection_to_json(const Selection *selection) {
    Json *json = json_create_object();
    json_set(json, "notes", selection_notes_to_json(selection));
    json_set(json, "rows", json_from_ints(selection->indices, selection->index_count));
    return json;
}

static Regime regime_from_json(const Json *name) {
    for (Regime regime = REGIME_LOW; json_is_string(name) && regime <= REGIME_RANDOM; regime++) {
        if (string_equals(json_as_string(name), REGIME_NAMES[regime])) {
            return regime;
        }
    }
    return REGIME_NONE;
}

static void read_radii(const Json *radii, StrategyState *state) {
    state->radii = NEW(double, json_get_length(radii));
    JSON_EACH (radius, radii) {
        state->radii[state->radius_count++] = json_as_double(radius);
    }
}

static Selection *selection_from_notes(const Json *notes, int index_count) {
    Selection *selection = selection_create(index_count);
    Diagnostics *diagnostics = &selection->diagnostics;
    StrategyState *state = &selection->state;
    // Each typed member is detached from this copy. The rest are the diagnostics' values.
    Json *values = json_is_object(notes) ? json_copy(notes) : json_create_object();
    diagnostics->values = values;

    diagnostics->candidate_cap = json_get_int(values, "candidates");
    json_remove(values, "candidates");
    diagnostics->used_random_fallback = json_get(values, "fallback") != nullptr;
    json_remove(values, "fallback");
    state->regime = regime_from_json(json_get(values, "regime"));
    json_remove(values, "regime");

    OWNED(Json) *radii = json_detach(values, "radii");
    if (radii) {
        read_radii(radii, state);
        state->coverage = json_get_double(values, "coverage");
        json_remove(values, "coverage");
    }
    OWNED(Json) *inner = json_detach(values, "inner");
    if (inner) {
        state->inner = selection_from_notes(inner, 0);
    }
    OWNED(Json) *parts = json_detach(values, "parts");
    if (parts) {
        state->parts = NEW(Selection *, json_get_length(parts));
        JSON_EACH (part, parts) {
            state->parts[state->part_count++] = selection_from_notes(part, 0);
        }
    }
    return selection;
}

Selection *selection_from_json(const Json *json) {
    const Json *rows = json_get(json, "rows");
    Selection *selection = selection_from_notes(json_get(json, "notes"), json_get_length(rows));
    int position = 0;
    JSON_EACH (row, rows) {
        selection->indices[position++] = (int)json_as_double(row);
    }
    return selection;
}
