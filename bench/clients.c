/*
 * Streams of HTTP requests to a port on loopback:
 *
 *     clients PORT (FOLDER RATE CONNECTIONS START END)...
 *
 * A stream sends the files request.0, request.1, ... of its folder in turn, from START to END
 * seconds. With a RATE, requests come at random, whatever the server does, and their time counts
 * from when they were due. With 0, each connection sends one as soon as it has an answer.
 *
 * It prints "STREAM DUE_NS ANSWERED_NS STATUS" for each; a lost connection is status 0. Each
 * distinct answer of 200 is kept in the folder as answer.REQUEST.CHECKSUM, to be checked.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define PATIENCE_NS (30 * NS_PER_SECOND) /* for the last answers */

enum {
    STREAM_ARGUMENTS = 5,
    MOST_STREAMS = 8,
    MOST_REQUESTS = 64,
    MOST_EVENTS = 64,
    LARGEST_ANSWER = 1 << 20,
};

/* Sent with sendfile, so that the clients copy nothing and are not what limits the load. */
typedef struct request_file {
    int descriptor;
    off_t size;
} request_file;

typedef struct client {
    struct stream *stream;
    int socket; /* or -1 */
    bool is_busy;
    size_t request, received;
    off_t sent;
    int64_t due_ns;
    char *answer;
    struct client *next_idle;
} client;

typedef struct stream {
    int number;
    const char *folder;
    request_file requests[MOST_REQUESTS];
    size_t request_count, started;
    double rate;
    int64_t due_ns, end_ns;
    client *idle;
} stream;

static struct sockaddr_in server;
static int events;
static int64_t start_ns;
static size_t busy_count;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec - start_ns;
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        err(EXIT_FAILURE, "calloc");
    return memory;
}

static void hang_up(client *self)
{
    close(self->socket);
    self->socket = -1;
}

static void finish(client *self, long status)
{
    printf("%d %" PRId64 " %" PRId64 " %ld\n", self->stream->number, self->due_ns, now_ns(),
           status);
    if (status == 0 || self->sent < self->stream->requests[self->request].size)
        hang_up(self);
    self->is_busy = false;
    self->next_idle = self->stream->idle;
    self->stream->idle = self;
    busy_count--;
}

static void send_more(client *self)
{
    const request_file *request = &self->stream->requests[self->request];
    while (self->sent < request->size && sendfile(self->socket, request->descriptor, &self->sent,
                                                  (size_t)(request->size - self->sent)) > 0)
        continue;
}

static void keep_answer(const client *self, const char *body)
{
    uInt size = (uInt)(self->answer + self->received - body);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/answer.%zu.%lx", self->stream->folder, self->request,
             crc32(0, (const Bytef *)body, size));
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 && errno == EEXIST)
        return;
    if (file < 0 || write(file, self->answer, self->received) != (ssize_t)self->received)
        err(EXIT_FAILURE, "%s", path);
    close(file);
}

/* False until it has all come. */
static bool take_answer(client *self)
{
    static const char length_label[] = "\r\nContent-Length:";
    char *body = strstr(self->answer, "\r\n\r\n");
    const char *length = body ? strcasestr(self->answer, length_label) : NULL;
    if (!length || body + strlen("\r\n\r\n") + strtol(length + strlen(length_label), NULL, 10) >
                       self->answer + self->received)
        return false;
    long status = strtol(self->answer + strlen("HTTP/1.1 "), NULL, 10);
    if (status == 200)
        keep_answer(self, body);
    *body = '\0';
    finish(self, status);
    if (self->socket >= 0 && strcasestr(self->answer, "\r\nConnection: close"))
        hang_up(self);
    return true;
}

static void receive_more(client *self)
{
    for (;;) {
        ssize_t size =
            recv(self->socket, self->answer + self->received, LARGEST_ANSWER - self->received, 0);
        if (size <= 0) {
            if (size == 0 || errno != EAGAIN)
                finish(self, 0);
            return;
        }
        self->received += (size_t)size;
        self->answer[self->received] = '\0';
        if (take_answer(self))
            return;
    }
}

static void open_connection(client *self)
{
    self->socket = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct epoll_event wanted = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = self}};
    if (self->socket < 0 ||
        setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        (connect(self->socket, (struct sockaddr *)&server, sizeof server) &&
         errno != EINPROGRESS) ||
        epoll_ctl(events, EPOLL_CTL_ADD, self->socket, &wanted) != 0)
        err(EXIT_FAILURE, "cannot connect");
}

static void start_request(stream *self, int64_t due_ns)
{
    client *sender = self->idle;
    self->idle = sender->next_idle;
    if (sender->socket < 0)
        open_connection(sender);
    sender->is_busy = true;
    sender->request = self->started++ % self->request_count;
    sender->sent = 0;
    sender->received = 0;
    sender->due_ns = due_ns;
    busy_count++;
    send_more(sender);
}

/* Returns when it next has something to do, but for answers. */
static int64_t start_due(stream *self)
{
    int64_t now = now_ns();
    while (self->idle && self->due_ns <= now &&
           (self->rate > 0 ? self->due_ns : now) < self->end_ns) {
        start_request(self, self->rate > 0 ? self->due_ns : now);
        if (self->rate > 0)
            self->due_ns += (int64_t)(-log(1 - drand48()) / self->rate * NS_PER_SECOND);
    }
    return self->due_ns > now && self->due_ns < self->end_ns ? self->due_ns : INT64_MAX;
}

static void read_requests(stream *self)
{
    for (; self->request_count < MOST_REQUESTS; self->request_count++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/request.%zu", self->folder, self->request_count);
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0 && self->request_count > 0)
            return;
        struct stat facts;
        if (file < 0 || fstat(file, &facts) != 0)
            err(EXIT_FAILURE, "%s", path);
        self->requests[self->request_count] = (request_file){file, facts.st_size};
    }
}

static void read_stream(stream *self, int number, char **arguments)
{
    *self = (stream){.number = number,
                     .folder = arguments[0],
                     .rate = strtod(arguments[1], NULL),
                     .due_ns = (int64_t)(strtod(arguments[3], NULL) * NS_PER_SECOND),
                     .end_ns = (int64_t)(strtod(arguments[4], NULL) * NS_PER_SECOND)};
    read_requests(self);
    for (long i = strtol(arguments[2], NULL, 10); i > 0; i--) {
        client *added = allocate(sizeof *added);
        *added = (client){.stream = self,
                          .socket = -1,
                          .answer = allocate(LARGEST_ANSWER + 1),
                          .next_idle = self->idle};
        self->idle = added;
    }
}

static void serve_events(int64_t until_ns)
{
    int64_t wait_ns = MAX(until_ns - now_ns(), 0);
    struct timespec wait = {wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND};
    struct epoll_event ready[MOST_EVENTS];
    int count = epoll_pwait2(events, ready, MOST_EVENTS, &wait, NULL);
    for (int i = 0; i < count; i++) {
        client *woken = ready[i].data.ptr;
        if (woken->is_busy) {
            send_more(woken);
            receive_more(woken);
        } else if (ready[i].events & EPOLLIN) {
            hang_up(woken);
        }
    }
}

int main(int count, char **arguments)
{
    static stream streams[MOST_STREAMS];
    int stream_count = (count - 2) / STREAM_ARGUMENTS;
    if (stream_count < 1 || stream_count > MOST_STREAMS || (count - 2) % STREAM_ARGUMENTS != 0)
        errx(2, "usage: clients PORT (FOLDER RATE CONNECTIONS START END)...");
    server = (struct sockaddr_in){.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(arguments[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    signal(SIGPIPE, SIG_IGN);
    events = epoll_create1(EPOLL_CLOEXEC);
    int64_t last_ns = 0;
    for (int i = 0; i < stream_count; i++) {
        read_stream(&streams[i], i, arguments + 2 + (ptrdiff_t)i * STREAM_ARGUMENTS);
        last_ns = MAX(last_ns, streams[i].end_ns + PATIENCE_NS);
    }

    start_ns = now_ns();
    while (now_ns() < last_ns) {
        int64_t next_ns = INT64_MAX;
        for (int i = 0; i < stream_count; i++) {
            int64_t due_ns = start_due(&streams[i]);
            next_ns = MIN(next_ns, due_ns);
        }
        if (next_ns == INT64_MAX && busy_count == 0)
            return EXIT_SUCCESS;
        serve_events(MIN(next_ns, last_ns));
    }
    errx(EXIT_FAILURE, "%zu requests got no answer", busy_count);
}
