#include "hashcore/host.h"
#include "server/base/process.h"
#include "server/cli/commands.h"

#include <stdlib.h>

int command_devices(int argc, char **argv)
{
    parse_flags(argc, argv, (struct usage){0});
    struct device devices[MAX_DEVICES];
    size_t count = devices_list(devices);
    printf("host  %u cores, %s\n", usable_cores(), host_best().features);
    for (size_t i = 0; i < count; i++) {
        const struct device *device = &devices[i];
        printf("%-4zu  %s: %s, %u compute units, %.1f GiB, %s, driver %s\n", i, device->name,
               device->is_gpu ? "GPU" : "not a GPU", device->compute_units,
               (double)device->memory / (1 << 30), device->platform, device->driver_version);
    }
    if (!count)
        puts("There is no OpenCL platform, so all hashing is on the CPU.");
    else if (!devices[0].is_gpu)
        puts("There is no GPU, so backend auto hashes on the CPU.");
    return EXIT_SUCCESS;
}
