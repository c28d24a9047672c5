#include "server/config/layout.h"

#include "server/config/config.h"

void layout_config_read(struct pool_config *pool, struct section *section)
{
    pool->layout.name = section_text(section, "layout", NULL);
}
