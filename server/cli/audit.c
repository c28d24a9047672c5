/* `assay audit`: compares the journal with Redis, and can hash its shares again. */
#include "server/audit/comparison.h"
#include "server/audit/rehash.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

int command_audit(int argc, char **argv)
{
    const char *config_path = NULL;
    struct hasher_options hasher = user_hasher_options();
    struct findings findings = {.limit = 100};
    bool rehashes = false;
    u64 wait = 5, last = 0;
    struct flag flags[] = {
        CONFIG_FLAG(&config_path),
        {"rehash", NULL, "also hash the shares again", .given = &rehashes},
        {"last", "SECONDS", "hash only the newest shares", .number = &last, 1, UINT32_MAX},
        BACKEND_FLAG(&hasher.backend),
        {"wait", "SECONDS", "for Redis to catch up (5)", .number = &wait, 0, 86400},
        {"limit", "N", "the most differences to show (100)", .number = &findings.limit, 0,
         INT64_MAX},
    };
    struct usage usage = {.flags = flags, COUNT_OF(flags)};
    parse_flags(argc, argv, usage);
    if (last && !rehashes)
        misuse(argv[0], usage, "--last needs --rehash");
    struct config config;
    struct failure failure;
    if (!config_load_pools(&config, config_path, &failure))
        return report_failure(&failure);
    signal(SIGPIPE, SIG_IGN); /* a Redis that hangs up is a failure to report */
    log_at_least(LOG_WARNING);

    struct path journal = path_join(config.data_dir, "journal");
    u64 now = unix_microseconds() / 1000, since = last && last * 1000 < now ? now - last * 1000 : 0;
    bool done = compare_with_redis(&config, journal, (double)wait, &findings, &failure);
    fflush(stdout);
    done = done && (!rehashes || rehash_journal(journal, since, &hasher, &findings, &failure));
    config_free(&config);
    if (!done)
        return report_failure(&failure);
    if (findings.count)
        printf("%" PRIu64 " difference%s\n", findings.count, findings.count == 1 ? "" : "s");
    else
        puts("no difference");
    return findings.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
