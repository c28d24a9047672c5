#include "proto/memory.h"
#include "proto/work.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/load/swarm.h"

#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

enum { BAR_WIDTH = 40, STEPS_PER_BAR = 40 };

static void show_progress(struct swarm_progress progress)
{
    static const char bar[BAR_WIDTH + 1] = "########################################";
    if (!progress.of) {
        fprintf(stderr, "\r\033[K%-10s %" PRIu64, progress.doing, progress.done);
        return;
    }
    uint64_t done = progress.done < progress.of ? progress.done : progress.of;
    fprintf(stderr, "\r\033[K%-10s [%-*.*s] %" PRIu64 "/%" PRIu64, progress.doing, BAR_WIDTH,
            (int)(done * BAR_WIDTH / progress.of), bar, done, progress.of);
}

static json_t *summarise(const struct load_report *report)
{
    const struct latencies *waits = &report->latencies;
    json_t *summary =
        json_pack("{sIsIsIsIsfsfsf}", "sent", (json_int_t)report->sent, "answered",
                  (json_int_t)report->answered, "wrong", (json_int_t)report->wrong, "reconnections",
                  (json_int_t)report->reconnections, "seconds", report->seconds, "rate",
                  report->answered ? (double)report->answered / report->seconds : 0, "steady_rate",
                  report->steady_rate);
    if (report->steady_rate == 0)
        json_object_del(summary, "steady_rate");
    static const struct {
        const char *name;
        double part;
    } quantiles[] = {
        {"p50_ms", 0.5}, {"p90_ms", 0.9}, {"p99_ms", 0.99}, {"p999_ms", 0.999}, {"max_ms", 1}};
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        json_object_set_new(summary, quantiles[i].name,
                            json_real(1e3 * latencies_quantile(waits, quantiles[i].part)));
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(summary, verdict_name(verdict),
                            json_integer((json_int_t)report->verdicts[verdict]));
    return summary;
}

static void print_report(const struct load_report *report, bool as_json)
{
    json_t *summary = summarise(report), *value;
    const char *key;
    if (as_json) {
        print_json_line(summary);
    } else {
        json_object_foreach (summary, key, value)
            printf("%-15s %12.*f\n", key, json_is_real(value) ? 2 : 0, json_number_value(value));
    }
    json_decref(summary);
}

static enum verdict cheat_named(const char *name)
{
    if (strcmp(name, "low") == 0 || strcmp(name, "forged") == 0)
        return *name == 'l' ? VERDICT_LOW_DIFFICULTY : VERDICT_BAD_HASH;
    enum verdict cheat = VERDICT_MALFORMED;
    while (cheat < VERDICT_BUSY && strcmp(name, verdict_name(cheat)) != 0)
        cheat++;
    return cheat;
}

static bool parse_mix(double mix[VERDICT_COUNT], const char *text)
{
    char *copy = must_have(strdup(text)), *rest = copy;
    double total = 0;
    bool parsed = true;
    for (char *entry; parsed && (entry = strsep(&rest, ","));) {
        enum verdict cheat = cheat_named(strsep(&entry, "="));
        struct work percent;
        const char *end = entry ? work_parse(&percent, entry) : NULL;
        parsed = cheat < VERDICT_BUSY && end && (!*end || strcmp(end, "%") == 0);
        if (parsed)
            total += 100 * (mix[cheat] = work_to_double(percent) / 100);
    }
    free(copy);
    return parsed && total <= 100;
}

static const char *complete_plan(struct load_plan *plan, const char *server, const char *mix)
{
    json_t *login = json_string(plan->login ? plan->login : "");
    json_decref(login);
    if (!login)
        return "--login must be UTF-8";
    if (!address_parse(&plan->server, server))
        return "--connect must be an IP address and a port, such as 127.0.0.1:3333";
    if (mix && !parse_mix(plan->mix, mix))
        return "--mix must be percentages that add up to 100 at most, such as "
               "duplicate=2,stale=1,low=1,forged=1,malformed=0.5";
    if (!plan->threads)
        plan->threads = plan->algo->family == FAMILY_HEADER ? (usable_cores() + 3) / 4 : 1;
    if (plan->threads > plan->miners)
        plan->threads = plan->miners;
    return NULL;
}

static bool run(const struct load_plan *plan, struct load_report *report, struct failure *failure)
{
    bool has_screen = isatty(STDERR_FILENO);
    struct timespec pause = timespec_of(SWARM_STEP_SECONDS);
    struct swarm *swarm = swarm_start(plan);
    for (unsigned step = 0; swarm_step(swarm); step++) {
        if (has_screen && step % STEPS_PER_BAR == 0)
            show_progress(swarm_progress(swarm));
        nanosleep(&pause, NULL);
    }
    if (has_screen)
        fputs("\r\033[K", stderr);
    return swarm_finish(swarm, report, failure);
}

/* Says what the run did not show, and fails it if that is everything or a verdict was wrong. */
static bool appraise(const struct load_plan *plan, const struct load_report *report,
                     struct failure *failure)
{
    if (report->found_late)
        log_line(
            LOG_WARNING,
            "%" PRIu64
            " shares were found while sending, so the rate may be this tool's and not the server's",
            report->found_late);
    for (enum verdict cheat = VERDICT_MALFORMED; cheat < VERDICT_BUSY; cheat++)
        if (plan->mix[cheat] > 0 && !report->meant[cheat_earns(plan->algo, cheat)])
            log_line(LOG_WARNING,
                     "no %s share was sent: stale ones need a new block, low ones a difficulty "
                     "that some hashes miss",
                     verdict_name(cheat));
    if (stop_requested(0))
        return FAIL(failure, "the run was stopped before its end");
    if (report->answered == report->verdicts[VERDICT_BUSY])
        return FAIL(failure, "no share was judged");
    return !report->wrong || FAIL(failure, "%" PRIu64 " verdicts were wrong", report->wrong);
}

int command_load(int argc, char **argv)
{
    struct load_plan plan = {
        .algo = algos, .miners = 16, .in_flight = 64, .hasher = user_hasher_options()};
    const char *server = NULL, *mix = NULL;
    uint64_t seconds = 0, finding_seconds = 600;
    bool as_json = false;
    struct flag flags[] = {
        {"connect", "ADDRESS:PORT", "the server", .text = &server, .required = true},
        {"algo", "NAME", "what it mines, which decides the dialect (cn/0)", .algo = &plan.algo},
        {"login", "NAME", "what every miner logs in as (made-up names)", .text = &plan.login},
        {"miners", "N", "connections (16)", .number = &plan.miners, 1, 50000},
        {"shares", "N",
         "shares to find ahead and send (rate times seconds; 1000 without --seconds)",
         .number = &plan.shares, 1, 10000000000},
        {"seconds", "N", "the longest time to send for (3600)", .number = &seconds, 1, 86400},
        {"find-seconds", "N", "the longest time to find shares ahead for (600)",
         .number = &finding_seconds, 1, 86400},
        {"rate", "N", "shares a second (as fast as they are answered)", .number = &plan.rate, 1,
         10000000},
        {"in-flight", "N", "without a rate, unanswered shares for each miner (64)",
         .number = &plan.in_flight, 1, 100000},
        {"mix", "KIND=PERCENT,...", "duplicate, stale, low, forged or malformed shares (none)",
         .text = &mix},
        {"churn", "N", "reconnections a second (none)", .number = &plan.churn, 0, 100000},
        {"threads", "N", "network threads (one for every 4 cores)", .number = &plan.threads, 1, 64},
        BACKEND_FLAG(&plan.hasher.backend),
        {"json", NULL, "report as JSON", .given = &as_json},
    };
    parse_flags(argc, argv, (struct usage){.flags = flags, COUNT_OF(flags)});
    plan.seconds = seconds ? (double)seconds : 3600;
    plan.finding_seconds = (double)finding_seconds;
    if (!plan.shares)
        plan.shares = seconds ? plan.rate * seconds : 1000;
    const char *mistake = complete_plan(&plan, server, mix);
    if (mistake) {
        fprintf(stderr, "assay load: %s\n", mistake);
        return EXIT_USAGE;
    }
    catch_signals();
    log_at_least(LOG_WARNING);
    static struct load_report report;
    struct failure failure;
    bool completed = run(&plan, &report, &failure);
    if (completed || report.sent)
        print_report(&report, as_json);
    return completed && appraise(&plan, &report, &failure) ? EXIT_SUCCESS
                                                           : report_failure(&failure);
}
