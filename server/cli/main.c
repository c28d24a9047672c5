#include "server/cli/commands.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"demo", "run a pool with a private Redis and simulated miners", command_demo},
    {"serve", "validate shares", command_serve},
    {"check", "check a config file", command_check},
    {"stats", "print statistics of pools, miners, workers, blocks and shares", command_stats},
    {"explain", "show from the journal why a share got its verdict", command_explain},
    {"audit", "compare the journal with Redis, and hash its shares again", command_audit},
    {"blocks", "list, release or dismiss blocks that are withheld from the payer", command_blocks},
    {"devices", "list the OpenCL devices", command_devices},
    {"hash", "hash JSON Lines", command_hash},
    {"load", "send a server shares from simulated miners and check its verdicts", command_load},
    {"replay", "play a capture against a fresh server and compare the verdicts", command_replay},
    {"bench", "time every algorithm on every engine", command_bench},
};

static void print_commands(FILE *out)
{
    fputs("usage: assay COMMAND [--help]\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
}

static int checking_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fputs("assay: cannot write to standard output\n", stderr);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    /* Buffers of a few megabytes come and go with each flush. Giving them back to the kernel every
     * time costs more in page faults than the work in them. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return checking_output(commands[i].run(argc - 1, argv + 1));
    if (strcmp(name, "--version") == 0) {
        puts("assay " ASSAY_VERSION);
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
               strcmp(name, "help") == 0) {
        print_commands(stdout);
    } else {
        if (*name)
            fprintf(stderr, "assay: there is no command %s\n", name);
        print_commands(stderr);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}
