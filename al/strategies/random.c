#include "al/strategies/random.h"

#include "al/selection/primitives.h"

static bool select_random(const SelectionRequest *request, Selection *selection, Error *) {
    select_uniformly(request->pool, request->rng, request->budget, selection->indices);
    return true;
}

const Strategy RANDOM_STRATEGY = {
    .name = "random",
    .summary = "a uniform sample; the baseline",
    .select = select_random,
};
