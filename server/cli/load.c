#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/load/swarm.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

static void show_progress(void *context, const struct swarm_report *report)
{
    const struct swarm_options *options = context;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "found %" PRIu64 " of %" PRIu64 ", answered %" PRIu64 "\r", report->found,
                options->shares, report->answered);
}

static json_t *summarise(const struct swarm_report *report)
{
    json_t *summary =
        json_pack("{sIsIsIsfsfsfsfsfsf}", "sent", (json_int_t)report->sent, "answered",
                  (json_int_t)report->answered, "wrong", (json_int_t)report->wrong, "seconds",
                  report->seconds, "rate",
                  report->answered ? (double)report->answered / report->seconds : 0, "steady_rate",
                  report->steady_rate, "p50_ms", 1e3 * latencies_quantile(&report->latencies, 0.5),
                  "p99_ms", 1e3 * latencies_quantile(&report->latencies, 0.99), "max_ms",
                  1e3 * latencies_quantile(&report->latencies, 1));
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(summary, verdict_name(verdict),
                            json_integer((json_int_t)report->verdicts[verdict]));
    return summary;
}

static void print_report(const struct swarm_report *report, bool as_json)
{
    json_t *summary = summarise(report), *value;
    const char *key;
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    if (as_json) {
        json_dumpf(summary, stdout, JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        json_object_foreach (summary, key, value)
            printf("%-15s %12.*f\n", key, json_is_real(value) ? 2 : 0, json_number_value(value));
    }
    json_decref(summary);
}

int command_load(int argc, char **argv)
{
    struct swarm_options options = {.miners = 16,
                                    .shares = 1000,
                                    .in_flight = 64,
                                    .hasher = user_hasher_options(),
                                    .progress = show_progress,
                                    .context = &options};
    const char *server = NULL;
    uint64_t seconds = 600;
    bool as_json = false;
    struct flag flags[] = {
        {"connect", "ADDRESS:PORT", "the server", .text = &server, .required = true},
        {"login", "NAME", "what every miner logs in as (made-up names)", .text = &options.login},
        {"miners", "N", "connections (16)", .number = &options.miners, 1, 50000},
        {"dishonest", "N", "how many of them cheat (0)", .number = &options.dishonest, 0, 50000},
        {"shares", "N", "shares to find ahead and then send (1000)", .number = &options.shares, 1,
         20000000},
        {"rate", "N", "shares a second (as fast as they are answered)", .number = &options.rate, 1,
         10000000},
        {"in-flight", "N", "without a rate, unanswered shares for each miner (64)",
         .number = &options.in_flight, 1, 100000},
        {"seconds", "N", "the longest time to send for (600)", .number = &seconds, 1, 86400},
        BACKEND_FLAG(&options.hasher.backend),
        {"json", NULL, "report as JSON", .given = &as_json},
    };
    parse_flags(argc, argv, (struct usage){NULL, flags, COUNT_OF(flags)});
    options.seconds = (double)seconds;
    json_t *login = json_string(options.login ? options.login : "");
    const char *mistake = !address_parse(&options.server, server)
                              ? "--connect must be an IP address and a port, such as 127.0.0.1:3333"
                          : !login ? "--login must be UTF-8"
                                   : NULL;
    json_decref(login);
    if (mistake) {
        fprintf(stderr, "assay load: %s\n", mistake);
        return EXIT_USAGE;
    }
    catch_signals();
    static struct swarm_report report;
    struct failure failure;
    bool completed = swarm_run(&options, &report, &failure);
    if (completed || report.sent)
        print_report(&report, as_json);
    return !completed ? report_failure(&failure) : report.wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
