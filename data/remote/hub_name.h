// The name of a hub model: "owner/model", or "owner/model@revision" for a branch, tag or commit.
#pragma once

typedef struct {
    char *repository;
    char *revision;         // "main" if the name has none
    char *escaped_revision; // one component of a path or URL
} HubName;

static constexpr char HUB_DEFAULT_REVISION[] = "main";

bool hub_is_name(const char *text);

// `text` satisfies hub_is_name.
HubName hub_name_parse(const char *text);
void hub_name_deinit(HubName *name);
