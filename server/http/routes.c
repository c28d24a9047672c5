#include "server/http/routes.h"

#include "server/stats/metrics.h"
#include "server/stats/views.h"

#include <microhttpd.h>

#define SCRIPT "text/javascript; charset=utf-8"

extern const char index_html[], dashboard_css[], icon_svg[], dashboard_js[], api_js[], chart_js[],
    elements_js[], panels_js[], openapi_json[];

static struct response refusal_response(const struct refusal *refusal)
{
    static const unsigned statuses[] = {[REFUSAL_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [REFUSAL_MISTAKE] = MHD_HTTP_BAD_REQUEST,
                                        [REFUSAL_NOT_FOUND] = MHD_HTTP_NOT_FOUND};
    return error_response(statuses[refusal->kind], refusal->why.text);
}

static struct response answer_health(struct site *site, const struct question *question)
{
    (void)site, (void)question;
    return text_response(MHD_HTTP_OK, PLAIN_TEXT, "ok\n");
}

static struct response answer_readiness(struct site *site, const struct question *question)
{
    struct failure why = {"ready"};
    bool ready = monitor_is_ready(site->monitor, question->pool, &why);
    struct response response = {.status = ready ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                                .type = PLAIN_TEXT};
    buffer_printf(&response.body, "%s\n", why.text);
    return response;
}

static struct response answer_metrics(struct site *site, const struct question *question)
{
    (void)question;
    struct response response = {MHD_HTTP_OK, .type = "text/plain; version=0.0.4; charset=utf-8"};
    metrics_write(&response.body, site->config, site->node,
                  monitor_is_ready(site->monitor, NULL, &(struct failure){""}));
    return response;
}

static struct response answer_node(struct site *site, const struct question *question)
{
    (void)question;
    return json_response(MHD_HTTP_OK, monitor_node(site->monitor));
}

static struct response answer_latency(struct site *site, const struct question *question)
{
    return json_response(MHD_HTTP_OK,
                         monitor_latency(site->monitor, question->pool, question->range_seconds));
}

static struct response answer_bans(struct site *site, const struct question *question)
{
    (void)question;
    return json_response(MHD_HTTP_OK,
                         json_pack("{so}", "bans", warden_list(node_warden(site->node))));
}

static struct response lift_bans(struct site *site, const struct http_request *request)
{
    struct network source;
    if (!network_parse(&source, request->path.list[request->path.count - 1]))
        return error_response(MHD_HTTP_BAD_REQUEST, "the path must end in an IP address");
    size_t lifted = warden_lift(node_warden(site->node), source.first);
    return json_response(MHD_HTTP_OK, json_pack("{sI}", "lifted", (json_int_t)lifted));
}

static struct response ask_for_body(struct site *site, const struct http_request *request)
{
    (void)site, (void)request;
    return (struct response){.status = MHD_HTTP_CONTINUE};
}

/* Each route has a file, a view of Redis, an answer from the node itself or an act. */
static const struct route {
    const char *path;       /* a part such as {miner} sets that in the question */
    const char *parameters; /* those that it takes, between spaces; NULL ignores any */
    view *view;
    struct response (*answer)(struct site *, const struct question *);
    struct response (*act)(struct site *, const struct http_request *);
    const char *file, *type;
    const char *method; /* NULL for GET and HEAD */
    enum access access;
} routes[] = {
    {"", .file = index_html, "text/html; charset=utf-8"},
    {"dashboard.css", .file = dashboard_css, "text/css; charset=utf-8"},
    {"icon.svg", .file = icon_svg, "image/svg+xml"},
    {"dashboard.js", .file = dashboard_js, SCRIPT},
    {"api.js", .file = api_js, SCRIPT},
    {"chart.js", .file = chart_js, SCRIPT},
    {"elements.js", .file = elements_js, SCRIPT},
    {"panels.js", .file = panels_js, SCRIPT},
    {"openapi.json", .file = openapi_json, JSON},
    {"healthz", .answer = answer_health},
    {"readyz", " pool ", .answer = answer_readiness},
    {"metrics", .answer = answer_metrics},
    {"api/node", "", .answer = answer_node},
    {"api/verify", .act = ask_for_body, .method = "POST", OPEN_TO_CALLERS},
    {"api/bans", "", .answer = answer_bans, .access = OPEN_TO_ADMIN},
    {"api/bans/{address}", .act = lift_bans, .method = "DELETE", OPEN_TO_ADMIN},
    {"api/pools", "", .view = view_pools},
    {"api/pools/{pool}", "", .view = view_pool},
    {"api/pools/{pool}/history", " range ", .view = view_history},
    {"api/pools/{pool}/latency", " range ", .answer = answer_latency},
    {"api/pools/{pool}/blocks", " miner worker limit cursor ", .view = view_blocks},
    {"api/pools/{pool}/shares", " miner worker reason limit cursor ", .view = view_shares},
    {"api/pools/{pool}/miners", " prefix order limit cursor ", .view = view_accounts},
    {"api/pools/{pool}/miners/{miner}", "", .view = view_account},
    {"api/pools/{pool}/miners/{miner}/history", " range ", .view = view_history},
    {"api/pools/{pool}/miners/{miner}/workers", " prefix order limit cursor ",
     .view = view_accounts},
    {"api/pools/{pool}/miners/{miner}/workers/{worker}", "", .view = view_account},
    {"api/pools/{pool}/miners/{miner}/workers/{worker}/history", " range ", .view = view_history},
};

struct path_part {
    char text[16];
};

/* Moves `pattern` on. The part is empty at its end. */
static struct path_part take_part(const char **pattern)
{
    struct path_part part;
    size_t size = strcspn(*pattern, "/");
    snprintf(part.text, sizeof part.text, "%.*s", (int)size, *pattern);
    *pattern += size + strspn(*pattern + size, "/");
    return part;
}

static const struct route *find_route(const struct request_words *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        const char *pattern = route->path;
        size_t matched = 0;
        for (; matched < path->count; matched++) {
            struct path_part part = take_part(&pattern);
            if (*part.text != '{' && (!*part.text || strcmp(part.text, path->list[matched]) != 0))
                break;
        }
        if (matched == path->count && !*pattern)
            return route;
    }
    return NULL;
}

static bool read_question(struct question *question, const struct route *route,
                          const struct http_request *request, struct refusal *refusal)
{
    const char *pattern = route->path;
    for (size_t i = 0; i < request->path.count; i++) {
        struct path_part part = take_part(&pattern);
        if (*part.text == '{' && !question_set(question, strtok_r(part.text, "{}", &(char *){NULL}),
                                               request->path.list[i], refusal))
            return false;
    }
    for (size_t i = 0; route->parameters && i < request->query.count; i += 2) {
        char spaced[32];
        snprintf(spaced, sizeof spaced, " %.20s ", request->query.list[i]);
        if (!strstr(route->parameters, spaced)) {
            refusal->kind = REFUSAL_MISTAKE;
            return FAIL(&refusal->why, "this path has no parameter%s(it takes:%s)", spaced,
                        *route->parameters ? route->parameters : " none");
        }
        if (!question_set(question, request->query.list[i], request->query.list[i + 1], refusal))
            return false;
    }
    return true;
}

static struct response answer_view(struct site *site, view *read, const struct question *question)
{
    struct refusal refusal = {0};
    pthread_mutex_lock(&site->store_lock);
    json_t *value = read(&site->store, question, &refusal);
    pthread_mutex_unlock(&site->store_lock);
    return value ? json_response(MHD_HTTP_OK, value) : refusal_response(&refusal);
}

static bool takes_method(const struct route *route, const char *method)
{
    return route->method ? strcmp(method, route->method) == 0
                         : strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
}

static struct response method_refusal(const struct route *route)
{
    struct failure why;
    const char *methods = route->method ? route->method : "GET, HEAD";
    failure_set(&why, "this path takes only %s", methods);
    struct response response = error_response(MHD_HTTP_METHOD_NOT_ALLOWED, why.text);
    response.allow = methods;
    return response;
}

struct response site_answer(struct site *site, const struct http_request *request)
{
    const char *problem = request->path.problem ? request->path.problem : request->query.problem;
    if (problem)
        return error_response(MHD_HTTP_BAD_REQUEST, problem);
    const struct route *route = find_route(&request->path);
    if (!route)
        return error_response(MHD_HTTP_NOT_FOUND, "there is no such path; see /openapi.json");
    if (!takes_method(route, request->method))
        return method_refusal(route);
    if (route->file)
        return text_response(MHD_HTTP_OK, route->type, route->file);

    const struct config *latest = node_config(site->node);
    problem =
        access_problem(latest, request->credentials, route->view ? OPEN_WITH_LESS : route->access);
    if (problem)
        return error_response(MHD_HTTP_UNAUTHORIZED, problem);
    if (route->act)
        return route->act(site, request);
    struct question question = question_new(site->config);
    struct refusal refusal = {0};
    question.with_addresses = is_admin(latest, request->credentials);
    struct response response = !read_question(&question, route, request, &refusal)
                                   ? refusal_response(&refusal)
                               : route->view ? answer_view(site, route->view, &question)
                                             : route->answer(site, &question);
    question_free(&question);
    return response;
}
