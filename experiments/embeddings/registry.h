// The list of embedding methods, and the parsing of the "embedding" setting.
#pragma once

#include "experiments/embeddings/embedding_method.h"

// Each pretraining method is also an embedding method. Those come first.
int embedding_get_method_count(void);
EmbeddingMethod embedding_get_method(int index);

// `user_options` is a name, an object with a "method", or nullptr for the default of `kind`.
// `kind` may be nullptr if `user_options` is not.
[[nodiscard]] bool embedding_config_init(EmbeddingConfig *config, const Json *user_options,
                                         const DatasetKind *kind, Error *error);
// Accepts {}.
void embedding_config_deinit(EmbeddingConfig *config);
