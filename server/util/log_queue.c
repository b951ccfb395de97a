#include "util/log_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 1 << 20,
    URGENT_BYTES = PAGE_BYTES / 4,
    LONGEST_FLUSH_SECONDS = 5,
};

/* One page is filled while the other is written. */
static char pages[2][PAGE_BYTES];

static struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    pthread_t writer;
    void (*on_dropped)(uint64_t count);
    int page;
    size_t size;
    uint64_t dropped, reported;
    bool should_end;
} queue = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .filled = PTHREAD_COND_INITIALIZER,
};

static void write_all(const char *text, size_t size)
{
    while (size > 0) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written > 0) {
            text += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else {
            return;
        }
    }
}

/* Called with the lock, which it lets go of meanwhile. */
static void write_page(void)
{
    const char *text = pages[queue.page];
    size_t size = queue.size;
    uint64_t lost = queue.dropped - queue.reported;
    queue.page = !queue.page;
    queue.size = 0;
    queue.reported = queue.dropped;
    pthread_mutex_unlock(&queue.lock);
    if (lost > 0)
        queue.on_dropped(lost);
    write_all(text, size);
    pthread_mutex_lock(&queue.lock);
}

static void *write_lines(void *unused)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.size > 0 || !queue.should_end) {
        if (queue.size > 0)
            write_page();
        else
            pthread_cond_wait(&queue.filled, &queue.lock);
    }
    pthread_mutex_unlock(&queue.lock);
    return unused;
}

/* A reader that never comes back must not keep the process alive. */
static void flush(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_FLUSH_SECONDS;

    pthread_mutex_lock(&queue.lock);
    queue.should_end = true;
    pthread_cond_signal(&queue.filled);
    pthread_mutex_unlock(&queue.lock);
    if (pthread_timedjoin_np(queue.writer, NULL, &deadline) != 0)
        pthread_detach(queue.writer);
}

bool log_queue_start(void (*on_dropped)(uint64_t count))
{
    queue.on_dropped = on_dropped;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the thread inherits this */
    bool started = pthread_create(&queue.writer, NULL, write_lines, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && atexit(flush) == 0;
}

void log_queue_add(const char *line, bool is_urgent)
{
    size_t size = strlen(line);
    pthread_mutex_lock(&queue.lock);
    if (queue.size + size <= (is_urgent ? PAGE_BYTES : PAGE_BYTES - URGENT_BYTES))
        queue.size = (size_t)((char *)mempcpy(pages[queue.page] + queue.size, line, size) -
                              pages[queue.page]);
    else
        queue.dropped++;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.filled);
}

uint64_t log_queue_dropped(void)
{
    pthread_mutex_lock(&queue.lock);
    uint64_t dropped = queue.dropped;
    pthread_mutex_unlock(&queue.lock);
    return dropped;
}
