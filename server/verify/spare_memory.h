/* How much more memory the process can take without swapping or being killed. */
#ifndef SERVER_VERIFY_SPARE_MEMORY_H
#define SERVER_VERIFY_SPARE_MEMORY_H

#include <stdint.h>

/* The least of MemAvailable and the room under every cgroup limit, of either version. `root` is
 * what stands before /proc and /sys: "" but in tests. UINT64_MAX if none can be read. */
uint64_t spare_memory_under(const char *root);

#endif
