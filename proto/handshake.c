#include "proto/handshake.h"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/text.h"

/* The labels differ, so that one side's proof is of no use as the other's. */
#define CALLER_LABEL "zcache client"
#define ANSWERER_LABEL "zcache server"

static bool has_password(const struct handshake *handshake) {
    return handshake->password && *handshake->password;
}

PRINTF_LIKE(4, 5)
static enum handshake_status fail(struct handshake *handshake, struct buffer *output,
                                  Wire__Refusal__Cause cause, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(handshake->failure, sizeof handshake->failure, format, arguments);
    va_end(arguments);
    text_mask(handshake->failure);
    handshake->cause = cause;
    handshake->awaited = 0;

    if (!handshake->calling) {
        Wire__Refusal refusal = WIRE__REFUSAL__INIT;
        refusal.cause = cause;
        refusal.message = handshake->failure;
        frame_try_write(output, FRAME_REFUSAL, &refusal.base, SLICE(""));
    }
    return HANDSHAKE_FAILED;
}

static enum handshake_status fail_as_broken(struct handshake *handshake, struct buffer *output) {
    return fail(handshake, output, WIRE__REFUSAL__CAUSE__BROKEN_FRAME,
                "the handshake has a broken or unexpected frame");
}

/* Sends a message, and awaits a frame of type `awaited`; with 0, the handshake is done. */
static enum handshake_status say(struct handshake *handshake, struct buffer *output,
                                 enum frame_type type, const ProtobufCMessage *message,
                                 enum frame_type awaited) {
    if (!frame_try_write(output, type, message, SLICE("")))
        return fail(handshake, output, WIRE__REFUSAL__CAUSE__BUSY, "out of memory");
    handshake->awaited = awaited;
    return awaited ? HANDSHAKE_GOING : HANDSHAKE_DONE;
}

/* Returns the MAC's length, which is 0 with no password. */
static size_t compute_mac(const struct handshake *handshake, const char *password, bool of_caller,
                          uint8_t mac[SHA256_DIGEST_SIZE]) {
    if (!has_password(handshake)) return 0;
    const char *label = of_caller ? CALLER_LABEL : ANSWERER_LABEL;
    const uint8_t hello[] = {PROTOCOL_VERSION, handshake->peer};
    bool calling = handshake->calling;

    struct hmac_sha256_ctx hmac;
    hmac_sha256_set_key(&hmac, strlen(password), (const uint8_t *)password);
    hmac_sha256_update(&hmac, strlen(label), (const uint8_t *)label);
    hmac_sha256_update(&hmac, NONCE_BYTES, calling ? handshake->nonce : handshake->their_nonce);
    hmac_sha256_update(&hmac, NONCE_BYTES, calling ? handshake->their_nonce : handshake->nonce);
    hmac_sha256_update(&hmac, sizeof hello, hello);
    hmac_sha256_update(&hmac, strlen(handshake->asked_cluster),
                       (const uint8_t *)handshake->asked_cluster);
    hmac_sha256_digest(&hmac, SHA256_DIGEST_SIZE, mac);
    explicit_bzero(&hmac, sizeof hmac);
    return SHA256_DIGEST_SIZE;
}

static enum handshake_status prove(struct handshake *handshake, struct buffer *output) {
    uint8_t mac[SHA256_DIGEST_SIZE];
    Wire__Proof proof = WIRE__PROOF__INIT;
    const char *password =
        handshake->read_only ? handshake->readonly_password : handshake->password;
    proof.mac =
        (ProtobufCBinaryData){compute_mac(handshake, password, handshake->calling, mac), mac};
    return say(handshake, output, FRAME_PROOF, &proof.base, handshake->calling ? FRAME_PROOF : 0);
}

/* What a Hello and a Challenge have in common. */
static bool take_greeting(struct handshake *handshake, uint32_t version, ProtobufCBinaryData nonce,
                          struct buffer *output) {
    if (version != PROTOCOL_VERSION) {
        fail(handshake, output, WIRE__REFUSAL__CAUSE__WRONG_VERSION,
             "the node speaks protocol version %u and its caller version %u; upgrade the older",
             handshake->calling ? version : PROTOCOL_VERSION,
             handshake->calling ? PROTOCOL_VERSION : version);
        return false;
    }
    if (nonce.len != NONCE_BYTES) {
        fail_as_broken(handshake, output);
        return false;
    }
    memcpy(handshake->their_nonce, nonce.data, NONCE_BYTES);
    return true;
}

static enum handshake_status take_hello(struct handshake *handshake, const Wire__Hello *hello,
                                        struct buffer *output) {
    if (!take_greeting(handshake, hello->version, hello->nonce, output)) return HANDSHAKE_FAILED;
    if (*hello->cluster && strcmp(hello->cluster, handshake->cluster) != 0)
        return fail(handshake, output, WIRE__REFUSAL__CAUSE__WRONG_CLUSTER,
                    "the node belongs to the cluster \"%.100s\", not to \"%.100s\"",
                    handshake->cluster, hello->cluster);
    snprintf(handshake->asked_cluster, sizeof handshake->asked_cluster, "%s", hello->cluster);
    handshake->peer = hello->peer;

    Wire__Challenge challenge = WIRE__CHALLENGE__INIT;
    challenge.version = PROTOCOL_VERSION;
    challenge.nonce = (ProtobufCBinaryData){NONCE_BYTES, handshake->nonce};
    challenge.wants_password = has_password(handshake);
    return say(handshake, output, FRAME_CHALLENGE, &challenge.base, FRAME_PROOF);
}

static enum handshake_status take_challenge(struct handshake *handshake,
                                            const Wire__Challenge *challenge,
                                            struct buffer *output) {
    if (!take_greeting(handshake, challenge->version, challenge->nonce, output))
        return HANDSHAKE_FAILED;
    if (challenge->wants_password && !has_password(handshake))
        return fail(handshake, output, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD,
                    "the node wants a password, and none was given");
    if (!challenge->wants_password && has_password(handshake))
        return fail(handshake, output, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD,
                    "a password was given, but the node has none; set it on both sides or neither");
    return prove(handshake, output);
}

static bool proves(const struct handshake *handshake, const Wire__Proof *proof,
                   const char *password) {
    uint8_t expected[SHA256_DIGEST_SIZE];
    size_t length = compute_mac(handshake, password, !handshake->calling, expected);
    return proof->mac.len == length && (!length || memeql_sec(proof->mac.data, expected, length));
}

static enum handshake_status take_proof(struct handshake *handshake, const Wire__Proof *proof,
                                        struct buffer *output) {
    handshake->read_only = handshake->readonly_password && !handshake->peer &&
                           proves(handshake, proof, handshake->readonly_password);
    if (!proves(handshake, proof, handshake->password) && !handshake->read_only)
        return fail(handshake, output, WIRE__REFUSAL__CAUSE__WRONG_PASSWORD,
                    handshake->calling ? "the node could not prove that it knows the password"
                                       : "the password is wrong");
    if (!handshake->calling) return prove(handshake, output);
    handshake->awaited = 0;
    return HANDSHAKE_DONE;
}

enum handshake_status handshake_call(struct handshake *handshake, struct buffer *output) {
    handshake->calling = true;
    snprintf(handshake->asked_cluster, sizeof handshake->asked_cluster, "%s",
             handshake->cluster ? handshake->cluster : "");

    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = PROTOCOL_VERSION;
    hello.nonce = (ProtobufCBinaryData){NONCE_BYTES, handshake->nonce};
    hello.cluster = handshake->asked_cluster;
    hello.peer = handshake->peer;
    return say(handshake, output, FRAME_HELLO, &hello.base, FRAME_CHALLENGE);
}

void handshake_answer(struct handshake *handshake) {
    handshake->awaited = FRAME_HELLO;
}

static enum handshake_status take_frame(struct handshake *handshake, const struct frame *frame,
                                        struct decoder *decoder, struct buffer *output) {
    if (frame->type == FRAME_REFUSAL && handshake->calling) {
        Wire__Refusal *refusal =
            decoder_unpack(decoder, &wire__refusal__descriptor, frame->message);
        if (refusal) return fail(handshake, output, refusal->cause, "%s", refusal->message);
    } else if (frame->type != handshake->awaited) {
        return fail_as_broken(handshake, output);
    } else if (frame->type == FRAME_HELLO) {
        Wire__Hello *hello = decoder_unpack(decoder, &wire__hello__descriptor, frame->message);
        if (hello) return take_hello(handshake, hello, output);
    } else if (frame->type == FRAME_CHALLENGE) {
        Wire__Challenge *challenge =
            decoder_unpack(decoder, &wire__challenge__descriptor, frame->message);
        if (challenge) return take_challenge(handshake, challenge, output);
    } else if (frame->type == FRAME_PROOF) {
        Wire__Proof *proof = decoder_unpack(decoder, &wire__proof__descriptor, frame->message);
        if (proof) return take_proof(handshake, proof, output);
    }
    return fail_as_broken(handshake, output);
}

enum handshake_status handshake_step(struct handshake *handshake, const struct frame *frame,
                                     struct buffer *output) {
    struct decoder decoder = {0};
    enum handshake_status status = take_frame(handshake, frame, &decoder, output);
    decoder_free(&decoder);
    return status;
}
