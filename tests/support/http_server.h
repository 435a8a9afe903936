// A mock HTTP server on the loopback address, which sends a fixed sequence of responses.
#pragma once

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

typedef struct [[gnu::designated_init]] {
    const char *head; // the status, and any headers
    ByteView body;
    size_t omitted_bytes; // at the end of the body, to simulate a broken connection
} MockResponse;

typedef struct {
    pid_t pid;
    const char *url;
} MockServer;

static inline MockResponse create_text_response(const char *head, const char *body) {
    return (MockResponse){.head = head, .body = byte_view_from_string(body)};
}

static inline bool send_mock_response(int listener, const MockResponse *response, FILE *log) {
    FILE *client = fdopen(accept(listener, nullptr, nullptr), "w");
    if (!client) {
        return false;
    }
    char request[4096] = "";
    bool has_request = read(fileno(client), request, sizeof request - 1) > 0;
    if (has_request) {
        fputs(request, log);
        fflush(log);
        fprintf(client, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n",
                response->head, response->body.size);
        fwrite(response->body.data, 1, response->body.size - response->omitted_bytes, client);
    }
    fclose(client);
    return has_request;
}

[[noreturn]] static inline void run_mock_server(int listener, const MockResponse *responses,
                                                int response_count) {
    constexpr unsigned TIMEOUT_SECONDS = 60;
    alarm(TIMEOUT_SECONDS);
    FILE *log = fopen("requests", "w");
    for (int index = 0; index < response_count; index++) {
        if (!log || !send_mock_response(listener, &responses[index], log)) {
            _exit(1);
        }
    }
    _exit(0);
}

// The server logs each request and its headers in ./requests.
static inline MockServer start_mock_server(const MockResponse *responses, int response_count) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t address_bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, address_bytes), 0);
    assert_int_equal(listen(listener, 4), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &address_bytes), 0);
    pid_t pid = fork();
    if (pid == 0) {
        run_mock_server(listener, responses, response_count);
    }
    close(listener);
    setenv("no_proxy", "127.0.0.1", 1);
    return (MockServer){.pid = pid, .url = FORMAT("http://127.0.0.1:%d", ntohs(address.sin_port))};
}

// Waits for the server to exit.
static inline void expect_all_responses_sent(MockServer server) {
    int status = -1;
    assert_int_equal(waitpid(server.pid, &status, 0), server.pid);
    assert_int_equal(status, 0);
}
