#include "util/whole_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

static int read_up_to(const char *path, size_t left, buffer *contents)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    if (!file)
        return errno;
    while (left > 0 && !feof(file) && !ferror(file)) {
        size_t piece = MIN(left, BUFSIZ);
        char *room = buffer_reserve(contents, piece);
        if (!room)
            break;
        piece = fread(room, 1, piece, file);
        buffer_commit(contents, piece);
        left -= piece;
    }
    int failure = ferror(file) ? errno : contents->status != NNS_OK ? ENOMEM : 0;
    if (path)
        fclose(file);
    return failure;
}

int whole_file_read(const char *path, buffer *contents)
{
    return read_up_to(path, SIZE_MAX, contents);
}

int whole_file_read_regular(const char *path, size_t most, buffer *contents)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (!S_ISREG(about.st_mode))
        return WHOLE_FILE_IRREGULAR;
    size_t size = MIN((size_t)about.st_size, most + 1);
    return buffer_reserve(contents, size) ? read_up_to(path, size, contents) : ENOMEM;
}
