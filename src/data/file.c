#include "data/file.h"

#include "base/cluster.h"
#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static GBytes *cannot_read(Diag *diag, const char *path, int error) {
    diag_set(diag, NO_SPAN, "cannot read %s: %s", path, g_strerror(error));
    if (error == ENOENT) {
        diag_mend(diag, "check the name; a path in a script starts from the script's folder");
    }
    return nullptr;
}

GBytes *file_read_stream(Diag *diag, const char *path, int descriptor) {
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
    g_autofree char *bytes = nullptr;
    size_t size = 0, capacity = 0;
    while (interrupt_check(diag)) {
        if (size == capacity) {
            capacity = MAX(2 * capacity, 1 << 16);
            char *larger = capacity <= limit ? g_try_realloc(bytes, capacity) : nullptr;
            if (!larger) {
                return cannot_read(diag, path, ENOMEM);
            }
            bytes = larger;
        }
        // Unlike read, poll always returns on a signal, so Ctrl-C ends the wait for a silent pipe.
        if (g_poll(&(GPollFD){.fd = descriptor, .events = G_IO_IN}, 1, 200) <= 0) {
            continue;
        }
        ssize_t got = read(descriptor, bytes + size, capacity - size);
        if (got == 0) {
            return g_bytes_new_take(g_steal_pointer(&bytes), size);
        }
        if (got < 0 && errno != EINTR && errno != EAGAIN) {
            return cannot_read(diag, path, errno);
        }
        size += MAX(got, 0);
    }
    return nullptr;
}

GBytes *file_read(Diag *diag, const char *path) {
    // It cannot be opened by name where it is a socket.
    if (strcmp(path, "/dev/stdin") == 0) {
        return file_read_stream(diag, path, STDIN_FILENO);
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return cannot_read(diag, path, errno);
    }
    struct stat status;
    bool has_size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    g_autoptr(GMappedFile) mapped = has_size ? g_mapped_file_new_from_fd(descriptor, false, nullptr) : nullptr;
    GBytes *bytes = mapped ? g_mapped_file_get_bytes(mapped) : file_read_stream(diag, path, descriptor);
    close(descriptor);
    return bytes;
}

static GBytes *decode(Diag *diag, const char *path, Slice bytes, const char *encoding) {
    g_autoptr(GError) error = nullptr;
    size_t size = 0;
    char *text = g_convert(bytes.start, slice_length(bytes), "UTF-8", encoding, nullptr, &size, &error);
    if (!text) {
        diag_set(diag, NO_SPAN, "cannot read %s as %s: %s", path, encoding, error->message);
        diag_mend(diag, "name the file's encoding, such as encoding = \"windows-1252\"; `iconv -l` lists them");
        return nullptr;
    }
    return g_bytes_new_take(text, size);
}

GBytes *file_read_text(Diag *diag, const char *path, const char *encoding) {
    g_autoptr(GBytes) bytes = file_read(diag, path);
    g_autoptr(GBytes) text = nullptr;
    if (bytes) {
        text = encoding ? decode(diag, path, slice_of_bytes(bytes), encoding) : g_bytes_ref(bytes);
    }
    if (!text) {
        return nullptr;
    }
    size_t size = g_bytes_get_size(text);
    size_t mark = size >= 3 && memcmp(slice_of_bytes(text).start, "\uFEFF", 3) == 0 ? 3 : 0;
    return g_bytes_new_from_bytes(text, mark, size - mark);
}

bool file_check_text(Diag *diag, const char *path, Slice whole, Slice part) {
    const char *bad = nullptr;
    return g_utf8_validate_len(part.start, slice_length(part), &bad) ||
           FAIL(diag, NO_SPAN, "%s is not UTF-8 text: line %" PRId64 " holds the byte 0x%02X", path,
                slice_line_at(whole, bad), (unsigned char)*bad) ||
           MEND(diag,
                "name its encoding, as in load(\"%s\", encoding = \"windows-1252\") or encoding = \"utf-16\"; "
                "save a workbook as CSV first",
                path);
}

static bool replace_file(Diag *diag, const char *path, const char *bytes, size_t size) {
    g_autofree char *real = realpath(path, nullptr);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    // Renaming over the file would get round both of these.
    if (exists && !S_ISREG(status.st_mode)) {
        return FAIL(diag, NO_SPAN, "cannot write %s: it is not a regular file", path);
    }
    g_autofree char *folder = g_path_get_dirname(real ? real : path);
    if (access(folder, W_OK) != 0 || (exists && access(path, W_OK) != 0)) {
        return FAIL(diag, NO_SPAN, "cannot write %s: %s", path,
                    errno == ENOENT ? "its folder does not exist" : g_strerror(errno));
    }
    g_autoptr(GError) error = nullptr;
    return g_file_set_contents_full(real ? real : path, bytes, size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                    exists ? (int)(status.st_mode & 0777) : 0666, &error) ||
           FAIL(diag, NO_SPAN, "cannot write %s: %s", path, error->message);
}

// Under `mpiexec` the first process writes, and the others wait for it, since they may read the file next.
bool file_write(Diag *diag, const char *path, const char *bytes, size_t size) {
    bool is_written = cluster_rank() > 0 || replace_file(diag, path, bytes, size);
    return !cluster_any(!is_written) || (is_written && FAIL(diag, NO_SPAN, "cannot write %s", path));
}

int64_t slice_count_line_ends(Slice slice) {
    size_t length = slice_length(slice);
    if (length == 0) {
        return 0;
    }
    const char *text = slice.start;
    int64_t count = text[length - 1] == '\n' || text[length - 1] == '\r';
    // Counting in bytes fills the vector registers.
    constexpr size_t BLOCK = 240;
    for (size_t first = 0; first < length - 1; first += BLOCK) {
        size_t end = MIN(first + BLOCK, length - 1);
        uint8_t found = 0;
#pragma omp simd reduction(+ : found)
        for (size_t i = first; i < end; i++) {
            found += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
        }
        count += found;
    }
    return count;
}

int64_t slice_line_at(Slice whole, const char *at) {
    return 1 + slice_count_line_ends((Slice){whole.start, at});
}

Slice slice_take_line(Slice *rest) {
    Slice line = {rest->start, rest->start};
    while (line.end < rest->end && *line.end != '\n' && *line.end != '\r') {
        line.end++;
    }
    rest->start = line.end;
    rest->start += rest->start < rest->end && *rest->start == '\r';
    rest->start += rest->start < rest->end && *rest->start == '\n';
    return line;
}
