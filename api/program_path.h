// Locates the alba program that was built or installed with this library.
#pragma once

// nullptr if there is none. The caller frees the result.
char *api_find_program_path(void);
