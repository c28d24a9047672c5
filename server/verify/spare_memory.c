#include "server/verify/spare_memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cgroup_version {
    const char *controllers; /* as /proc/self/cgroup has them */
    const char *mount, *limits[2], *usage, *file_pages[2];
};

static const struct cgroup_version versions[] = {
    {"::", "", {"memory.max", "memory.high"}, "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/memory",
     {"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", directory, name) < (int)sizeof path;
    return fits ? fopen(path, "re") : NULL;
}

/* The number after `label` at the start of a line. */
static uint64_t read_number(const char *directory, const char *name, const char *label,
                            uint64_t otherwise)
{
    FILE *file = open_in(directory, name);
    if (!file)
        return otherwise;
    uint64_t number = otherwise;
    for (char line[256], *end; fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        uint64_t found = strtoull(line + strlen(label), &end, 10);
        number = end > line + strlen(label) ? found : otherwise;
        break;
    }
    fclose(file);
    return number;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Cached files count as used, but the kernel gives them up before it kills. */
static uint64_t room_in(const char *group, const struct cgroup_version *version)
{
    uint64_t limit = UINT64_MAX, used = read_number(group, version->usage, "", 0);
    for (size_t i = 0; i < 2; i++) {
        limit = least(limit, read_number(group, version->limits[i], "", UINT64_MAX));
        used -= least(used, read_number(group, "memory.stat", version->file_pages[i], 0));
    }
    return limit - least(limit, used);
}

/* Every group above counts too. In a container, the mount itself may be the only one there is. */
static uint64_t room_from(const char *root, const struct cgroup_version *version, const char *path)
{
    char group[PATH_MAX];
    snprintf(group, sizeof group, "%s/sys/fs/cgroup%s", root, version->mount);
    size_t mount = strlen(group);
    snprintf(group + mount, sizeof group - mount, "%.*s", (int)strcspn(path, "\n"), path);
    uint64_t room = room_in(group, version);
    for (char *slash; (slash = strrchr(group + mount, '/'));) {
        *slash = '\0';
        room = least(room, room_in(group, version));
    }
    return room;
}

uint64_t spare_memory_under(const char *root)
{
    uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
    uint64_t spare = kibibytes == UINT64_MAX ? UINT64_MAX : kibibytes << 10;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return spare;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        const char *rest = line + strspn(line, "0123456789");
        for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
            size_t length = strlen(versions[i].controllers);
            if (strncmp(rest, versions[i].controllers, length) == 0)
                spare = least(spare, room_from(root, &versions[i], rest + length));
        }
    }
    fclose(groups);
    return spare;
}
