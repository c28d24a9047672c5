#include "server/load/swarm.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/load/crew.h"

#include <math.h>

#define FORECAST_AFTER_SECONDS 10.0

struct swarm {
    struct load_board board;
    struct crew **crews;
    double finding_since;
    double steady_since, steady_rate;
    uint64_t steady_from;
};

struct swarm *swarm_start(const struct load_plan *plan)
{
    struct swarm *swarm = NEW(struct swarm);
    swarm->board.plan = plan;
    swarm->crews = NEW_ARRAY(struct crew *, plan->threads);
    raise_file_limit();
    for (size_t i = 0; i < plan->threads; i++)
        swarm->crews[i] = crew_start(&swarm->board, i);
    return swarm;
}

static bool replace_hasher(struct load_board *board, const struct hasher_options *options)
{
    struct failure failure;
    if (board->hasher)
        hasher_close(board->hasher);
    board->hasher = hasher_open(options, &failure);
    if (board->hasher && hasher_prepare(board->hasher, board->plan->algo, &failure))
        return true;
    load_fail(board, &failure);
    return false;
}

/* The server may want the same GPU and its memory, so what is found from here on, after a new block
 * or a reconnection, is found on the CPU. */
static void start_sending(struct load_board *board)
{
    if (board->plan->shares && board->plan->hasher.backend != BACKEND_CPU &&
        !replace_hasher(board, &(struct hasher_options){.backend = BACKEND_CPU}))
        return;
    board->started_at = monotonic_seconds();
    board->phase = SENDING;
}

static void note_pace(struct swarm *swarm)
{
    uint64_t answered = swarm->board.answered, tenth = swarm->board.plan->shares / 10;
    if (answered < tenth || !swarm->steady_from) {
        swarm->steady_since = monotonic_seconds();
        swarm->steady_from = answered < tenth ? 0 : answered;
    } else if (answered <= 9 * tenth) {
        swarm->steady_rate =
            (double)(answered - swarm->steady_from) / (monotonic_seconds() - swarm->steady_since);
    }
}

static void watch_finding(struct swarm *swarm)
{
    const struct load_plan *plan = swarm->board.plan;
    double spent = monotonic_seconds() - swarm->finding_since, found = (double)swarm->board.found;
    double needed = fmin((double)plan->shares, (double)plan->miners * STOCK_MAX);
    /* Then new blocks are discarding shares faster than they are found. */
    swarm->board.found_enough = found > 2 * needed;
    if (spent <= plan->finding_seconds &&
        (spent <= FORECAST_AFTER_SECONDS || found / spent * plan->finding_seconds >= needed))
        return;
    struct failure failure;
    failure_set(&failure,
                "only %.0f shares were found in %.0f seconds; lower the port's difficulty, send "
                "fewer, or raise --find-seconds",
                found, spent);
    load_fail(&swarm->board, &failure);
}

bool swarm_step(struct swarm *swarm)
{
    struct load_board *board = &swarm->board;
    const struct load_plan *plan = board->plan;
    bool time_is_up = board->phase == SENDING && plan->seconds > 0 &&
                      monotonic_seconds() - board->started_at >= plan->seconds;
    board->interrupted = stop_requested(0);
    if (time_is_up || board->failed || board->interrupted) {
        board->phase = FINISHING;
    } else if (board->phase == LOGGING_IN && board->logged_in == plan->miners &&
               replace_hasher(board, &plan->hasher)) {
        swarm->finding_since = monotonic_seconds();
        board->phase = FINDING;
    } else if (board->phase == FINDING &&
               (!plan->shares || board->crews_stocked == plan->threads)) {
        start_sending(board);
    } else if (board->phase == FINDING) {
        watch_finding(swarm);
    } else if (board->phase == SENDING) {
        note_pace(swarm);
    }
    return board->crews_ended < plan->threads;
}

struct swarm_progress swarm_progress(const struct swarm *swarm)
{
    const struct load_board *board = &swarm->board;
    if (board->phase == LOGGING_IN)
        return (struct swarm_progress){"logging in", board->logged_in, board->plan->miners};
    if (board->phase == FINDING)
        return (struct swarm_progress){"finding", board->found, board->plan->shares};
    return (struct swarm_progress){"sending", board->answered, board->plan->shares};
}

bool swarm_finish(struct swarm *swarm, struct load_report *report, struct failure *failure)
{
    struct load_board *board = &swarm->board;
    for (size_t i = 0; i < board->plan->threads; i++)
        crew_join(swarm->crews[i], report);
    report->steady_rate = swarm->steady_rate;
    if (board->hasher)
        hasher_close(board->hasher);
    bool succeeded = !board->failed || FAIL(failure, "%s", board->failure.text);
    free(swarm->crews);
    free(swarm);
    return succeeded;
}
