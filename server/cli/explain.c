/* `assay explain`: what happened to a share, from the journal. */
#include "hashcore/hex.h"
#include "server/base/printable.h"
#include "server/cli/commands.h"
#include "server/stats/explanation.h"
#include "server/stats/question.h"
#include "server/stats/table.h"
#include "server/stats/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { HEX_BYTES_MAX = 32, SHARES_MAX = 10000 };

struct options {
    const char *config_path, *pool, *reason;
    u8 job[HEX_BYTES_MAX], nonce[HEX_BYTES_MAX];
    bool json;
};

/* A time with no zone is UTC, as in the logs. */
static bool parse_date(const char *text, u64 *milliseconds)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(text, "%F", &parts);
    if (!rest || !*rest || !strchr("T ", *rest) || !(rest = strptime(rest + 1, "%R", &parts)))
        return false;
    double seconds = 0;
    if (*rest == ':' && strspn(++rest, "0123456789") == 2) {
        seconds = strtod(rest, NULL);
        rest += strspn(rest, "0123456789.");
    }
    if (*rest && !(rest = strptime(rest, " %z", &zone)))
        return false;
    int day = parts.tm_mday;
    time_t minute = timegm(&parts) - zone.tm_gmtoff;
    *milliseconds = (u64)minute * 1000 + (u64)(1000 * (seconds < 61 ? seconds : 0) + 0.5);
    return !*rest && parts.tm_mday == day && minute > 0 && seconds < 61;
}

static bool parse_time(const char *text, u64 *milliseconds)
{
    if (strcmp(text, "now") == 0) {
        *milliseconds = (u64)(1000 * unix_seconds());
        return true;
    }
    if (!parse_unsigned(text, INT64_MAX, milliseconds))
        return parse_date(text, milliseconds);
    *milliseconds *= strlen(text) == 10 ? 1000 : 1;
    return strlen(text) == 10 || strlen(text) == 13;
}

static bool parse_hex(struct span *span, u8 bytes[HEX_BYTES_MAX], const char *text)
{
    *span = (struct span){bytes, text ? strlen(text) / 2 : 0};
    return !text || (span->size && span->size <= HEX_BYTES_MAX &&
                     hex_decode(bytes, span->size, text, strlen(text)));
}

static void read_options(int argc, char **argv, struct options *options, struct inquiry *inquiry)
{
    const char *miner = "", *worker = "", *time = NULL, *job = NULL, *nonce = NULL;
    u64 within = 60, limit = 20;
    struct flag flags[] = {
        CONFIG_FLAG(&options->config_path),
        {"miner", "NAME", "whose shares, with --time", .text = &miner},
        {"time", "TIME", "as 2026-01-31T03:00:00Z, Unix time, or now", .text = &time},
        {"within", "SECONDS", "on each side of that time (60)", .number = &within, 0, 366 * 86400},
        {"job", "HEX", "a job's id", .text = &job},
        {"nonce", "HEX", "a nonce, as the miner sent it", .text = &nonce},
        {"worker", "NAME", "only this worker", .text = &worker},
        {"pool", "NAME", "only this pool", .text = &options->pool},
        {"reason", "VERDICT|rejected", "only such shares", .text = &options->reason},
        {"limit", "N", "the most shares to show (20)", .number = &limit, 1, SHARES_MAX},
        {"json", NULL, "print JSON Lines", .given = &options->json},
    };
    struct usage usage = {.flags = flags, COUNT_OF(flags)};
    parse_flags(argc, argv, usage);
    if (!(*miner && time) && !job)
        misuse(argv[0], usage, "give --miner and --time, or --job and --nonce");
    *inquiry = (struct inquiry){
        .miner = span_of(miner), span_of(worker), .period = ALL_TIME, .limit = limit};
    if (!parse_hex(&inquiry->job, options->job, job) ||
        !parse_hex(&inquiry->nonce, options->nonce, nonce))
        misuse(argv[0], usage, "--job and --nonce must be an even number of hex digits, up to %d",
               2 * HEX_BYTES_MAX);
    if (time && !parse_time(time, &inquiry->focus))
        misuse(argv[0], usage,
               "--time must be like 2026-01-31T03:00:00Z or \"2026-01-31 04:00+01:00\", Unix "
               "seconds or milliseconds, or now");
    u64 focus = inquiry->focus, reach = 1000 * within;
    if (time)
        inquiry->period = (struct period){focus > reach ? focus - reach : 0, focus + reach};
}

static void print_text(json_t *account)
{
    const char *name;
    json_t *value;
    json_object_foreach (account, name, value) {
        struct buffer text = {0};
        if (strcmp(name, "time") == 0)
            time_format(&text, (u64)json_integer_value(value));
        else if (json_is_string(value))
            printable_add(&text, json_string_value(value));
        else if (json_is_number(value))
            buffer_printf(&text, json_is_real(value) ? "%.7g" : "%.0f", json_number_value(value));
        if (text.size)
            printf("%-16s %s\n", name, text.data);
        buffer_free(&text);
    }
    putchar('\n');
}

static bool refuse_empty(const struct inquiry *inquiry, struct failure *failure)
{
    struct buffer when = {0};
    buffer_printf(&when, "%s", inquiry->focus ? " from " : "");
    if (inquiry->focus) {
        time_format(&when, inquiry->period.from);
        buffer_printf(&when, " to ");
        time_format(&when, inquiry->period.to);
    }
    failure_set(failure,
                "%s has no such share%s; it may be in another node's journal, or past retention",
                inquiry->directory.text, when.data);
    buffer_free(&when);
    return false;
}

static bool print_shares(const struct inquiry *inquiry, bool json, struct failure *failure)
{
    if (inquiry->gaps)
        fputs("assay: parts of the journal are damaged or missing\n", stderr);
    if (!inquiry->count)
        return refuse_empty(inquiry, failure);
    struct explainer explainer;
    if (!explainer_open(&explainer, failure))
        return false;
    for (size_t i = 0; i < inquiry->count; i++) {
        json_t *account = explain(&explainer, &inquiry->exhibits[i]);
        if (json)
            print_json_line(account);
        else
            print_text(account);
        fflush(stdout);
        json_decref(account);
    }
    explainer_close(&explainer);
    if (inquiry->matches > inquiry->count)
        fprintf(stderr, "assay: that is %zu of %" PRIu64 " shares; see --limit and --reason\n",
                inquiry->count, inquiry->matches);
    return true;
}

int command_explain(int argc, char **argv)
{
    struct options options = {.pool = ""};
    struct inquiry inquiry;
    read_options(argc, argv, &options, &inquiry);
    struct config config;
    struct refusal refusal = {0};
    if (!config_load_pools(&config, options.config_path, &refusal.why))
        return report_failure(&refusal.why);
    struct question question = question_new(&config);
    bool fine = !options.reason || question_set(&question, "reason", options.reason, &refusal);
    inquiry.directory = path_join(config.data_dir, "journal");
    inquiry.pool = span_of(options.pool);
    inquiry.verdicts = question.verdicts;
    fine = fine && inquiry_run(&inquiry, &refusal.why) &&
           print_shares(&inquiry, options.json, &refusal.why);
    inquiry_free(&inquiry);
    config_free(&config);
    return fine ? EXIT_SUCCESS : report_refusal(&refusal);
}
