// The result of running a strategy, and its stored form.
#pragma once

#include "core/formats/json.h"

// Output only: no strategy reads diagnostics.
typedef struct {
    int candidate_cap;         // the size of the random sample of candidates; 0 if all were used
    bool used_random_fallback; // the strategy requires a model, and the pool had none
    Json *values;              // written by the diagnostics_set_* functions; may be nullptr
} Diagnostics;

// Keys are stored in the order in which they are first set.
void diagnostics_set_number(Diagnostics *diagnostics, const char *key, double value);
void diagnostics_set_flag(Diagnostics *diagnostics, const char *key);
// Sets `group`.`key` to {"mean", "standard_error"}. A `standard_error` of NaN is omitted.
void diagnostics_set_estimate(Diagnostics *diagnostics, const char *group, const char *key,
                              double mean, double standard_error);

// The outcome of MiSAL's removal test.
typedef enum {
    REGIME_NONE,
    REGIME_LOW,
    REGIME_HIGH,
    REGIME_RANDOM,
} Regime;

// "low", "high" or "random"; nullptr for REGIME_NONE.
const char *regime_get_name(Regime regime);

typedef struct Selection Selection;

// What a strategy passes to its next round. The selection owns all of it.
typedef struct {
    double *radii; // DCoM: one for each labeled row, in the order of labeling; or nullptr
    int radius_count;
    double coverage;   // DCoM: the fraction of the pool within those radii
    Regime regime;     // MiSAL and TCM
    Selection *inner;  // the selection of the regime's strategy; or nullptr
    Selection **parts; // mix: the selection of each part; or nullptr
    int part_count;
} StrategyState;

struct Selection {
    int *indices; // rows of the pool, in the order of selection; not stored for nested selections
    int index_count;
    Diagnostics diagnostics;
    StrategyState state;
};

// With `index_count` zeros, no diagnostics and no state.
Selection *selection_create(int index_count);
void selection_destroy(Selection *selection);
DEFINE_CLEANUP(Selection, selection_destroy)

// These two also search the nested selections, depth first. The cap is 0 if there is none.
int selection_find_candidate_cap(const Selection *selection);
bool selection_has_random_fallback(const Selection *selection);
constexpr char RANDOM_FALLBACK_MESSAGE[] =
    "random: there is no model until two classes have labels";

// {"notes": {...}, "rows": [...]}.
Json *selection_to_json(const Selection *selection);
// The value of "notes": the diagnostics and the state. nullptr if `selection` is nullptr.
Json *selection_notes_to_json(const Selection *selection);
// Reads "notes" and "rows" of an object that this program wrote. An absent key reads as empty, and
// other keys are ignored.
Selection *selection_from_json(const Json *json);
