#include "util/secret_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static nns_status read_all(int fd, buffer *contents, nns_error *err)
{
    /* All the room at once, since growing would leave copies behind. */
    if (!buffer_reserve(contents, SECRET_FILE_MAX_BYTES + 1))
        return buffer_check(contents, err);
    while (contents->size <= SECRET_FILE_MAX_BYTES) {
        ssize_t got =
            read(fd, contents->data + contents->size, SECRET_FILE_MAX_BYTES + 1 - contents->size);
        if (got < 0)
            return nns_fail(err, NNS_NOT_FOUND, "cannot read it: %m");
        if (got == 0)
            return NNS_OK;
        buffer_commit(contents, (size_t)got);
    }
    return nns_fail(err, NNS_BAD_INPUT, "expected at most %d bytes, got more",
                    SECRET_FILE_MAX_BYTES);
}

nns_status secret_file_read(const char *path, buffer *contents, nns_error *err)
{
    /* Opening a pipe that nobody writes to must not block. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nns_fail(err, NNS_NOT_FOUND, "cannot open it: %m");
    fcntl(fd, F_SETFL, 0);
    nns_status status = read_all(fd, contents, err);
    close(fd);
    return status;
}

void secret_free(buffer *contents)
{
    if (contents->data)
        explicit_bzero(contents->data, contents->size);
    buffer_free(contents);
}
