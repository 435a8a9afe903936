// The embedding by a backbone that is first trained, without labels, on the data set itself.
#pragma once

#include "experiments/embeddings/embedding_method.h"
#include "experiments/models/pretraining_plan.h"

EmbeddingMethod pretraining_embedding_get_method(const PretrainingMethod *pretraining_method);
