/* Serves the console's files, which the program carries. */
#include "server/http/embed.h"
#include "server/http/handlers.h"

#define TYPE_SCRIPT "text/javascript; charset=utf-8"

/* The page may reach only this node, and no string can become markup or code in it. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

EMBED(console_page, "server/console/index.html")
EMBED(console_icon, "server/console/icon.svg")
EMBED(console_style, "server/console/style.css")
EMBED(console_api, "server/console/api.js")
EMBED(console_caches, "server/console/caches.js")
EMBED(console_chart, "server/console/chart.js")
EMBED(console_cluster, "server/console/cluster.js")
EMBED(console_dom, "server/console/dom.js")
EMBED(console_format, "server/console/format.js")
EMBED(console_main, "server/console/main.js")
EMBED(console_query, "server/console/query.js")
EMBED(console_slow_log, "server/console/slow_log.js")
EMBED(console_trends, "server/console/trends.js")

static const struct {
    const char *name, *type;
    struct slice (*content)(void);
} files[] = {
    {"icon.svg", "image/svg+xml", console_icon},
    {"style.css", "text/css; charset=utf-8", console_style},
    {"api.js", TYPE_SCRIPT, console_api},
    {"caches.js", TYPE_SCRIPT, console_caches},
    {"chart.js", TYPE_SCRIPT, console_chart},
    {"cluster.js", TYPE_SCRIPT, console_cluster},
    {"dom.js", TYPE_SCRIPT, console_dom},
    {"format.js", TYPE_SCRIPT, console_format},
    {"main.js", TYPE_SCRIPT, console_main},
    {"query.js", TYPE_SCRIPT, console_query},
    {"slow_log.js", TYPE_SCRIPT, console_slow_log},
    {"trends.js", TYPE_SCRIPT, console_trends},
};

void serve_console_page(struct exchange *exchange) {
    exchange->state.policy = POLICY;
    respond(exchange, HTTP_OK, "text/html; charset=utf-8", console_page());
}

void serve_console_file(struct exchange *exchange) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!slice_equals(exchange->state.name, slice_of(files[i].name))) continue;
        respond(exchange, HTTP_OK, files[i].type, files[i].content());
        return;
    }
    respond_error(exchange, HTTP_NOT_FOUND, "no_such_route", "the console has no such file");
}
