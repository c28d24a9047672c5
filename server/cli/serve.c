/* `assay serve` and `assay check`. */
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/base/systemd.h"
#include "server/cli/commands.h"
#include "server/http/http.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { STOP_SECONDS = 30 };

static const char *config_path(int argc, char **argv)
{
    const char *path = NULL;
    struct flag flags[] = {CONFIG_FLAG(&path)};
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
    if (config.capture_path && !could_create(config.capture_path, config.data_dir, &failure)) {
        failure_set(&failure, "%s: capture.path: %s", path, failure.text);
        config_free(&config);
        return report_failure(&failure);
    }
    printf("%s is fine\n", path);
    for (const struct port_config *port = config.ports; port < config.ports + config.port_count;
         port++)
        printf("  pool %s (%s) on %s, difficulty %.15g, vardiff %s\n", port->pool->name,
               port->pool->algo->name, address_format(&port->listen).text,
               work_to_double(port->difficulty), port->vardiff ? "on" : "off");
    if (config.http.enabled)
        printf("  HTTP on %s\n", address_format(&config.http.listen).text);
    if (config.verify.serves_moneroocean)
        printf("  MoneroOcean on %s\n", address_format(&config.verify.moneroocean_listen).text);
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

/* False if the node must not run without it. A default port may well be another node's. */
static bool start_http(struct http **http, const struct config *config, const struct node *node,
                       struct monitor *monitor, struct failure *failure)
{
    if (!config->http.enabled)
        return true;
    bool is_optional = config->http.listen_is_default && config->pool_count;
    *http = http_start(config->http.listen, config, node, monitor, failure);
    if (*http) {
        union address address = http_address(*http);
        log_line(LOG_INFO, "the dashboard and API are at http://%s/",
                 address_format(&address).text);
    } else if (is_optional) {
        log_line(LOG_WARNING, "%s; going on without it. Set http.listen to a free port.",
                 failure->text);
    }
    return *http || is_optional;
}

static void set_up_log(const struct config *config)
{
    log_at_least(config->http.log_level);
    log_as(config->http.log_format);
}

static void obey_signals(struct node *node, const char *path)
{
    for (int order; (order = next_order());) {
        if (order == SIGHUP) {
            systemd_notify("RELOADING=1");
            node_reload(node, path);
            set_up_log(node_config(node));
            systemd_notify("READY=1");
        } else {
            node_set_draining(node, order == SIGUSR1);
        }
    }
}

static void serve(const struct config *config, const char *path, struct node *node,
                  struct failure *failure)
{
    struct monitor *monitor = monitor_start(config, node);
    struct http *http = NULL;
    if (start_http(&http, config, node, monitor, failure)) {
        log_line(LOG_INFO, "node %u is ready", config->node);
        systemd_notify("READY=1");
        obey_signals(node, path);
        systemd_notify("STOPPING=1");
        log_counts(node);
    }
    static double patience;
    patience = STOP_SECONDS + 2 * config->max_queue_seconds;
    pthread_detach(start_thread("watchdog", give_up_stopping, &patience));
    if (http)
        http_stop(http);
    monitor_stop(monitor);
    node_stop(node);
}

int command_serve(int argc, char **argv)
{
    const char *path = config_path(argc, argv);
    struct config config;
    struct failure failure;
    if (!config_load(&config, path, &failure))
        return report_failure(&failure);
    catch_signals();
    catch_orders();
    set_up_log(&config);
    struct node *node = node_start(&config, NULL, &failure);
    if (node)
        serve(&config, path, node, &failure);
    log_report_omissions();
    config_free(&config);
    if (stop_requested(0))
        return EXIT_SUCCESS;
    log_line(LOG_ERROR, "%s", failure.text);
    return EXIT_FAILURE;
}
