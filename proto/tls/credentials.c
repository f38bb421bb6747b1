#include "proto/tls/credentials.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* TLS 1.2 and 1.3, with forward secrecy and authenticated encryption alone. */
#define PRIORITIES                                                                            \
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-CIPHER-ALL:" \
    "+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305"

static bool refuse(struct tls_failure *failure, const char *what, const char *path,
                   const char *why) {
    snprintf(failure->text, sizeof failure->text, "cannot use the TLS %s \"%.100s\": %s", what,
             path, why);
    return false;
}

/* GnuTLS would say neither which file it could not read, nor why. */
static bool is_readable(const char *what, const char *path, struct tls_failure *failure) {
    struct stat status;
    char text[64];
    if (stat(path, &status) != 0 || eaccess(path, R_OK) != 0)
        return refuse(failure, what, path, strerror_r(errno, text, sizeof text));
    return S_ISREG(status.st_mode) || refuse(failure, what, path, "it is not a file");
}

static bool load_authorities(gnutls_certificate_credentials_t certificates, const char *path,
                             struct tls_failure *failure) {
    if (!path) {
        gnutls_certificate_set_x509_system_trust(certificates); /* with none, nobody is trusted */
        return true;
    }
    return is_readable("CA", path, failure) &&
           (gnutls_certificate_set_x509_trust_file(certificates, path, GNUTLS_X509_FMT_PEM) > 0 ||
            refuse(failure, "CA", path, "it holds no certificate in PEM form"));
}

static bool has_expired(gnutls_certificate_credentials_t certificates) {
    gnutls_x509_crt_t *chain;
    unsigned length;
    if (gnutls_certificate_get_x509_crt(certificates, 0, &chain, &length) < 0) return false;
    bool expired = gnutls_x509_crt_get_expiration_time(chain[0]) < time(NULL);
    for (unsigned i = 0; i < length; i++) gnutls_x509_crt_deinit(chain[i]);
    gnutls_free(chain);
    return expired;
}

static bool load_identity(gnutls_certificate_credentials_t certificates, const char *cert,
                          const char *key, struct tls_failure *failure) {
    if (!cert && !key) return true;
    if (!key) return refuse(failure, "certificate", cert, "its key was not given");
    if (!cert) return refuse(failure, "key", key, "its certificate was not given");
    if (!is_readable("certificate", cert, failure) || !is_readable("key", key, failure))
        return false;

    int error = gnutls_certificate_set_x509_key_file(certificates, cert, key, GNUTLS_X509_FMT_PEM);
    if (error == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return refuse(failure, "key", key, "it belongs to another certificate");
    if (error < 0)
        return refuse(failure, "certificate", cert,
                      "it and its key must be in PEM form, and the key must have no passphrase");
    return !has_expired(certificates) || refuse(failure, "certificate", cert, "it has expired");
}

struct tls_credentials *tls_credentials_load(const struct tls_settings *settings,
                                             struct tls_failure *failure) {
    *failure = (struct tls_failure){"there is no memory for TLS"};
    if (settings->name && !*settings->name) { /* GnuTLS would take it to match any */
        refuse(failure, "name", "", "it is empty");
        return NULL;
    }
    struct tls_credentials *credentials = calloc(1, sizeof *credentials);
    if (!credentials) return NULL;
    atomic_init(&credentials->holders, 1);
    credentials->demands_client_certs = settings->demands_client_certs;
    credentials->name = settings->name ? strdup(settings->name) : NULL;
    if ((credentials->name || !settings->name) &&
        gnutls_priority_init(&credentials->priorities, PRIORITIES, NULL) == 0 &&
        gnutls_certificate_allocate_credentials(&credentials->certificates) == 0 &&
        load_identity(credentials->certificates, settings->cert, settings->key, failure) &&
        load_authorities(credentials->certificates, settings->ca, failure))
        return credentials;
    tls_credentials_release(credentials);
    return NULL;
}

struct tls_credentials *tls_credentials_retain(struct tls_credentials *credentials) {
    if (credentials) credentials->holders++;
    return credentials;
}

void tls_credentials_release(struct tls_credentials *credentials) {
    if (!credentials || --credentials->holders) return;
    if (credentials->certificates) gnutls_certificate_free_credentials(credentials->certificates);
    if (credentials->priorities) gnutls_priority_deinit(credentials->priorities);
    free(credentials->name);
    free(credentials);
}
