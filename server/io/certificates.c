#include "server/io/certificates.h"

#include <signal.h>

/* Off the loop: the system's authorities take a while to read, and a disk may stall. */
static void reload(uv_work_t *work) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    server->reload.result = tls_credentials_load(&server->config->tls, &server->reload.failure);
}

static void on_reloaded(uv_work_t *work, int error) {
    (void)error;
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    if (server->reload.signals > 1) { /* the files may have changed again */
        tls_credentials_release(server->reload.result);
        server->reload.signals = 1;
        uv_queue_work(&server->loop, work, reload, on_reloaded);
        return;
    }
    server->reload.signals = 0;
    if (!server->reload.result) {
        log_line("keeping the old TLS files: %s", server->reload.failure.text);
        return;
    }
    tls_credentials_release(server->securer.credentials);
    server->securer.credentials = server->reload.result;
    log_line("reloaded the TLS files");
}

static void on_hangup(uv_signal_t *hangup, int number) {
    (void)number;
    struct server *server = CONTAINER_OF(hangup, struct server, reload.hangup);
    if (!server->securer.credentials)
        log_line("ignoring SIGHUP: there are no TLS files to reload");
    else if (server->reload.signals++ == 0)
        uv_queue_work(&server->loop, &server->reload.work, reload, on_reloaded);
}

bool certificates_load(struct server *server) {
    securer_init(&server->securer);
    uv_signal_init(&server->loop, &server->reload.hangup);
    uv_signal_start(&server->reload.hangup, on_hangup, SIGHUP);
    uv_unref((uv_handle_t *)&server->reload.hangup);
    if (!server->config->tls.cert) return true;

    struct tls_failure failure;
    server->securer.credentials = tls_credentials_load(&server->config->tls, &failure);
    if (!server->securer.credentials) log_line("%s", failure.text);
    return server->securer.credentials;
}
