/* Reading the config file again while a node runs. */
#ifndef SERVER_CONFIG_RELOAD_H
#define SERVER_CONFIG_RELOAD_H

#include "server/config/config.h"

/* Makes `next` from `running`, with the file's values for all that can change. So the two have the
 * same pools and ports in the same order. `ignored` gets the names of other keys that differ, as
 * text, or stays empty. It fails on any mistake in the file. */
bool config_reload(struct config *next, const struct config *running, const char *path,
                   struct buffer *ignored, struct failure *failure);

#endif
