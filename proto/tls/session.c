#include "proto/tls/session.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/x509.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/frame.h"

#define NODE_PROTOCOL "zcache-node" /* offered through ALPN */

#define RECORD_BYTES (16 * KIB)
#define MAX_HANDSHAKE_BYTES (64 * KIB)

struct tls_session {
    gnutls_session_t gnutls;
    struct tls_credentials *credentials;
    gnutls_typed_vdata_st demands[2]; /* on the other side's certificate */
    char *name;                       /* that it must have, if we called */
    bool has_heard;

    /* Borrowed for the length of a call. */
    struct slice input;
    struct buffer *output;

    struct tls_failure failure;
};

static ssize_t pull(gnutls_transport_ptr_t transport, void *bytes, size_t wanted) {
    struct tls_session *session = transport;
    size_t count = MIN(wanted, session->input.length);
    if (count == 0) {
        gnutls_transport_set_errno(session->gnutls, EAGAIN);
        return -1;
    }
    memcpy(bytes, session->input.bytes, count);
    session->input = slice_after(session->input, count);
    return (ssize_t)count;
}

static ssize_t push(gnutls_transport_ptr_t transport, const void *bytes, size_t count) {
    struct tls_session *session = transport;
    if (!session->output || !buffer_try_reserve(session->output, count)) {
        gnutls_transport_set_errno(session->gnutls, ENOMEM);
        return -1;
    }
    buffer_append(session->output, (struct slice){bytes, count});
    return (ssize_t)count;
}

void tls_close(struct tls_session *session) {
    if (!session) return;
    if (session->gnutls) gnutls_deinit(session->gnutls);
    tls_credentials_release(session->credentials);
    free(session->name);
    free(session);
}

static struct tls_session *open_session(struct tls_credentials *credentials, unsigned role) {
    struct tls_session *session = calloc(1, sizeof *session);
    if (!session) return NULL;
    session->credentials = tls_credentials_retain(credentials);
    if (gnutls_init(&session->gnutls, role | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS) < 0)
        session->gnutls = NULL;
    gnutls_session_t gnutls = session->gnutls;
    if (!gnutls || gnutls_priority_set(gnutls, credentials->priorities) < 0 ||
        gnutls_credentials_set(gnutls, GNUTLS_CRD_CERTIFICATE, credentials->certificates) < 0) {
        tls_close(session);
        return NULL;
    }
    gnutls_transport_set_ptr(gnutls, session);
    gnutls_transport_set_pull_function(gnutls, pull);
    gnutls_transport_set_push_function(gnutls, push);
    gnutls_handshake_set_timeout(gnutls, 0); /* the host keeps the time */
    gnutls_handshake_set_max_packet_length(gnutls, MAX_HANDSHAKE_BYTES);
    return session;
}

static void demand_certificate(struct tls_session *session, const char *purpose) {
    session->demands[0] =
        (gnutls_typed_vdata_st){GNUTLS_DT_KEY_PURPOSE_OID, (unsigned char *)purpose, 0};
    session->demands[1] =
        (gnutls_typed_vdata_st){GNUTLS_DT_DNS_HOSTNAME, (unsigned char *)session->name, 0};
    gnutls_session_set_verify_cert2(session->gnutls, session->demands, session->name ? 2 : 1, 0);
}

struct tls_session *tls_answer(struct tls_credentials *credentials) {
    struct tls_session *session = open_session(credentials, GNUTLS_SERVER);
    if (session && credentials->demands_client_certs) {
        gnutls_certificate_server_set_request(session->gnutls, GNUTLS_CERT_REQUIRE);
        demand_certificate(session, GNUTLS_KP_TLS_WWW_CLIENT);
    }
    return session;
}

static bool is_ip_address(const char *name) {
    struct in_addr address;
    return strchr(name, ':') || inet_pton(AF_INET, name, &address) == 1;
}

struct tls_session *tls_call(struct tls_credentials *credentials, const char *host, bool as_node) {
    struct tls_session *session =
        open_session(credentials, GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT);
    if (!session) return NULL;
    const char *name = session->name = strdup(credentials->name ? credentials->name : host);
    if (!name) {
        tls_close(session);
        return NULL;
    }
    demand_certificate(session, GNUTLS_KP_TLS_WWW_SERVER);
    if (!is_ip_address(name))
        gnutls_server_name_set(session->gnutls, GNUTLS_NAME_DNS, name, strlen(name));
    gnutls_datum_t protocol = {(unsigned char *)NODE_PROTOCOL, sizeof NODE_PROTOCOL - 1};
    if (as_node) gnutls_alpn_set_protocols(session->gnutls, &protocol, 1, 0);
    return session;
}

bool tls_hello_is_from_node(struct slice hello) {
    return memmem(hello.bytes, hello.length, NODE_PROTOCOL, sizeof NODE_PROTOCOL - 1);
}

PRINTF_LIKE(2, 3)
static enum tls_status fail(struct tls_session *session, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->failure.text, sizeof session->failure.text, format, arguments);
    va_end(arguments);
    return TLS_FAILED;
}

static enum tls_status fail_for_certificate(struct tls_session *session) {
    unsigned faults = gnutls_session_get_verify_cert_status(session->gnutls);
    if (faults & GNUTLS_CERT_SIGNER_NOT_FOUND)
        return fail(session, "its TLS certificate is not signed by a CA that is trusted here");
    if (faults & GNUTLS_CERT_EXPIRED) return fail(session, "its TLS certificate has expired");
    if (faults & GNUTLS_CERT_NOT_ACTIVATED)
        return fail(session, "its TLS certificate is not valid yet");
    if (faults & GNUTLS_CERT_UNEXPECTED_OWNER)
        return fail(session, "its TLS certificate is not for the name \"%.160s\"", session->name);
    if (faults & GNUTLS_CERT_PURPOSE_MISMATCH)
        return fail(session, "its TLS certificate is not for use by a %s",
                    session->name ? "server" : "client");
    return fail(session, "its TLS certificate has a wrong or weak signature, or a faulty chain");
}

static enum tls_status fail_for_error(struct tls_session *session, int error) {
    if (error == GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR) return fail_for_certificate(session);
    if (error == GNUTLS_E_CERTIFICATE_REQUIRED || error == GNUTLS_E_NO_CERTIFICATE_FOUND)
        return fail(session, "it gave no TLS certificate");
    if (error != GNUTLS_E_FATAL_ALERT_RECEIVED)
        return fail(session, "TLS failed: %s", gnutls_strerror(error));

    gnutls_alert_description_t alert = gnutls_alert_get(session->gnutls);
    if (alert == GNUTLS_A_CERTIFICATE_REQUIRED)
        return fail(session, "it requires a TLS client certificate");
    const char *reason = gnutls_alert_get_name(alert);
    return fail(session, "it refused our side of TLS: %s", reason ? reason : "no known reason");
}

/* GnuTLS also asks to be called again after a message that it has dealt with by itself. */
static bool is_pause(ssize_t result) {
    return result == GNUTLS_E_AGAIN || result == GNUTLS_E_WARNING_ALERT_RECEIVED;
}

enum tls_status tls_shake(struct tls_session *session, struct slice *input, struct buffer *sealed) {
    if (input->length && !session->has_heard) {
        session->has_heard = true;
        if (*input->bytes != TLS_HANDSHAKE_MAGIC && *input->bytes != TLS_ALERT_MAGIC)
            return fail(session, "it does not speak TLS");
    }
    session->input = *input;
    session->output = sealed;
    int result;
    do result = gnutls_handshake(session->gnutls);
    while (is_pause(result) && session->input.length);

    enum tls_status status = result == 0        ? TLS_DONE
                             : is_pause(result) ? TLS_GOING
                                                : fail_for_error(session, result);
    if (status == TLS_FAILED && result != GNUTLS_E_FATAL_ALERT_RECEIVED)
        gnutls_alert_send_appropriate(session->gnutls, result);
    *input = session->input;
    return status;
}

enum tls_status tls_unseal(struct tls_session *session, struct slice sealed, struct buffer *plain) {
    session->input = sealed;
    session->output = NULL;
    while (session->input.length) {
        if (!buffer_try_reserve(plain, session->input.length + RECORD_BYTES))
            return fail_for_error(session, GNUTLS_E_MEMORY_ERROR);
        ssize_t result =
            gnutls_record_recv(session->gnutls, plain->bytes + plain->length, RECORD_BYTES);
        if (result == 0) return TLS_DONE;
        if (result > 0)
            plain->length += (size_t)result;
        else if (!is_pause(result))
            return fail_for_error(session, (int)result);
    }
    return TLS_GOING;
}

bool tls_seal(struct tls_session *session, struct slice plain, struct buffer *sealed) {
    session->output = sealed;
    while (plain.length) {
        ssize_t result = gnutls_record_send(session->gnutls, plain.bytes, plain.length);
        if (result < 0) {
            fail_for_error(session, (int)result);
            return false;
        }
        plain = slice_after(plain, (size_t)result);
    }
    return true;
}

void tls_say_goodbye(struct tls_session *session, struct buffer *sealed) {
    session->output = sealed;
    gnutls_bye(session->gnutls, GNUTLS_SHUT_WR);
}

const char *tls_failure(const struct tls_session *session) {
    return session->failure.text;
}
