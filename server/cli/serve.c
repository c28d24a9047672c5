/* `assay serve` and `assay check`. */
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { STOP_SECONDS = 30 };

static const char *config_path(int argc, char **argv)
{
    const char *path = NULL;
    struct flag flags[] = {{"config", "FILE", "the JSON config", .text = &path, .required = true}};
    parse_flags(argc, argv, (struct usage){.flags = flags, COUNT_OF(flags)});
    return path;
}

int command_check(int argc, char **argv)
{
    const char *path = config_path(argc, argv);
    struct config config;
    struct failure failure;
    if (!config_load(&config, path, &failure))
        return report_failure(&failure);
    printf("%s is fine\n", path);
    for (const struct port_config *port = config.ports; port < config.ports + config.port_count;
         port++)
        printf("  pool %s (%s) on %s, difficulty %.15g, vardiff %s\n", port->pool->name,
               port->pool->algo->name, address_format(&port->listen).text,
               work_to_double(port->difficulty), port->vardiff ? "on" : "off");
    config_free(&config);
    return EXIT_SUCCESS;
}

static void log_counts(const struct node *node)
{
    struct node_counts counts = node_counts(node);
    struct buffer text = {0};
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        buffer_printf(&text, "%" PRIu64 " %s, ", counts.verdicts[verdict], verdict_name(verdict));
    buffer_printf(&text, "%" PRIu64 " lines of junk before login", counts.junk);
    for (size_t i = 0; i < counts.engine_count; i++)
        buffer_printf(&text, "; %" PRIu64 " judged on %s", counts.engines[i].hashed,
                      counts.engines[i].name);
    log_line(LOG_INFO, "stopping; so far %s", text.data);
    buffer_free(&text);
}

/* A disk or a driver that never answers must not keep the process for ever. What was acknowledged
 * is in the journal, so leaving is safe. */
static void *give_up_stopping(void *seconds)
{
    struct timespec wait = timespec_of(*(const double *)seconds);
    nanosleep(&wait, NULL);
    log_line(LOG_ERROR, "the disk or a device is not answering; exiting without it");
    _exit(EXIT_FAILURE);
}

int command_serve(int argc, char **argv)
{
    struct config config;
    struct failure failure;
    if (!config_load(&config, config_path(argc, argv), &failure))
        return report_failure(&failure);
    catch_signals();
    if (config.http.wanted)
        log_line(LOG_WARNING, "http.listen has no effect: this release serves no HTTP");
    struct node *node = node_start(&config, NULL, &failure);
    if (node) {
        log_line(LOG_INFO, "node %u is ready", config.node);
        while (!stop_requested(3600))
            ;
        log_counts(node);
        static double patience;
        patience = STOP_SECONDS + 2 * config.max_queue_seconds;
        pthread_detach(start_thread("watchdog", give_up_stopping, &patience));
        node_stop(node);
    }
    config_free(&config);
    return stop_requested(0) ? EXIT_SUCCESS : report_failure(&failure);
}
