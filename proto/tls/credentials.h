/* What one side proves itself with, and whom it trusts. The files are read once; the result never
 * changes, and any thread may hold it. */
#pragma once

#include <gnutls/gnutls.h>
#include <stdatomic.h>
#include <stdbool.h>

struct tls_settings {
    const char *cert, *key; /* PEM files: both or neither */
    const char *ca;         /* a PEM file, or NULL for the system's authorities */
    const char *name;       /* that a node's certificate must have; NULL for the host dialled */
    bool demands_client_certs;
};

struct tls_failure {
    char text[256];
};

struct tls_credentials {
    atomic_size_t holders;
    gnutls_certificate_credentials_t certificates;
    gnutls_priority_t priorities;
    char *name;
    bool demands_client_certs;
};

/* Returns NULL, and says why, if a file is unusable or its certificate has expired. */
struct tls_credentials *tls_credentials_load(const struct tls_settings *settings,
                                             struct tls_failure *failure);

/* Both accept NULL. */
struct tls_credentials *tls_credentials_retain(struct tls_credentials *credentials);
void tls_credentials_release(struct tls_credentials *credentials);
