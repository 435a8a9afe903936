// The environment variables and files that configure Hugging Face's own client.
#pragma once

bool hub_is_offline(void);

// The caller frees each result.

// Without a final slash.
char *hub_get_endpoint(void);
// nullptr if the user has none, or has disabled its use.
char *hub_read_token(void);
char *hub_get_client_cache_directory(void);
