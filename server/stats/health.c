#include "server/stats/health.h"

#include "server/stats/values.h"

#include <inttypes.h>
#include <stdarg.h>

/* Parts of all recent shares. Fewer than FEW_SHARES prove nothing. */
#define WARNING_PART 0.05
#define FAILING_PART 0.25
#define FEW_SHARES 5
#define LAG_WARNING_SECONDS 5

enum state { OK, WARNING, FAILING };

__attribute__((format(printf, 2, 3))) static json_t *finding(enum state state, const char *format,
                                                             ...)
{
    static const char *const names[] = {"ok", "warning", "failing"};
    char summary[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(summary, sizeof summary, format, arguments);
    va_end(arguments);
    return json_pack("{ss so}", "state", names[state], "summary", text_value(span_of(summary)));
}

static double part_of_all(const struct symptoms *symptoms, double count)
{
    double all = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        all += symptoms->verdicts[verdict];
    return all > 0 ? count / all : 0;
}

static enum state state_of(const struct symptoms *symptoms, double count)
{
    double part = count < FEW_SHARES ? 0 : part_of_all(symptoms, count);
    return part >= FAILING_PART ? FAILING : part >= WARNING_PART ? WARNING : OK;
}

/* Stale shares are the daemon's symptom and busy ones the engines'. All other rejects are miners'.
 */
static json_t *judge_miners(const struct symptoms *symptoms)
{
    double invalid = 0;
    enum verdict commonest = VERDICT_MALFORMED;
    for (enum verdict reason = VERDICT_ACCEPTED + 1; reason < VERDICT_COUNT; reason++) {
        if (reason == VERDICT_STALE || reason == VERDICT_BUSY)
            continue;
        invalid += symptoms->verdicts[reason];
        if (symptoms->verdicts[reason] > symptoms->verdicts[commonest])
            commonest = reason;
    }
    if (!(invalid > 0))
        return finding(OK, "%" PRIu64 " connected; no invalid shares in 5 minutes",
                       symptoms->connections);
    return finding(state_of(symptoms, invalid),
                   "%" PRIu64 " connected; %.1f%% of shares invalid in 5 minutes, most often %s",
                   symptoms->connections, 100 * part_of_all(symptoms, invalid),
                   verdict_name(commonest));
}

static json_t *judge_daemon(const struct symptoms *symptoms)
{
    const struct source_status *source = symptoms->source;
    for (size_t i = 0; i < source->daemon_count; i++)
        if (*source->daemons[i].problem)
            return finding(source->has_work ? WARNING : FAILING, "%s%s: %s",
                           source->has_work ? "" : "No work for miners. ", source->daemons[i].name,
                           source->daemons[i].problem);
    if (!source->has_work)
        return finding(FAILING, "No work for miners");
    double stale = symptoms->verdicts[VERDICT_STALE];
    if (state_of(symptoms, stale) != OK)
        return finding(state_of(symptoms, stale),
                       "%.1f%% of shares stale in 5 minutes: blocks come fast, or jobs reach "
                       "miners late",
                       100 * part_of_all(symptoms, stale));
    return finding(OK, "Height %" PRIu64 "; template %.0f s old", source->height,
                   source->template_age);
}

static json_t *judge_engines(const struct symptoms *symptoms)
{
    const struct node_counts *counts = symptoms->counts;
    const char *taken_out = NULL;
    size_t pending = 0;
    for (size_t i = 0; i < counts->engine_count; i++) {
        pending += counts->engines[i].report.pending;
        if (counts->engines[i].report.taken_out)
            taken_out = counts->engines[i].name;
    }
    double busy = symptoms->verdicts[VERDICT_BUSY];
    enum state state = state_of(symptoms, busy) == OK ? WARNING : FAILING;
    if (taken_out)
        return finding(state, "%s failed and was taken out; %.1f%% of shares busy in 5 minutes",
                       taken_out, 100 * part_of_all(symptoms, busy));
    if (busy > 0)
        return finding(state,
                       "%.1f%% of shares busy in 5 minutes: hashing is overloaded, or the "
                       "journal's disk is failing",
                       100 * part_of_all(symptoms, busy));
    if (counts->engine_count == 1)
        return finding(OK, "Hashing on the CPU; %zu waiting", pending);
    return finding(OK, "Hashing on the CPU and %zu OpenCL device%s; %zu waiting",
                   counts->engine_count - 1, counts->engine_count > 2 ? "s" : "", pending);
}

static json_t *judge_redis(const struct recorder_status *recorder)
{
    double kilobytes = (double)recorder->backlog_bytes / 1e3;
    if (*recorder->trouble.text)
        return finding(FAILING, "%s. The journal holds %.0f kB for it.", recorder->trouble.text,
                       kilobytes);
    if (recorder->lag_seconds >= LAG_WARNING_SECONDS)
        return finding(WARNING, "%.0f s behind; the journal holds %.0f kB for it",
                       recorder->lag_seconds, kilobytes);
    if (recorder->gaps)
        return finding(WARNING, "A gap in the journal left shares uncounted; see the log");
    return finding(OK, "Up to date");
}

json_t *health_value(const struct symptoms *symptoms)
{
    return json_pack("{so so so so}", "miners", judge_miners(symptoms), "daemon",
                     judge_daemon(symptoms), "engines", judge_engines(symptoms), "redis",
                     judge_redis(symptoms->recorder));
}
