#include "support/sandbox.h"

#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char *folder;
static int earlier_folder;

int sandbox_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    folder = mem_printf("%s/pt2db-test-XXXXXX", parent ? parent : "/tmp");
    earlier_folder = open(".", O_PATH);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int sandbox_leave(void **state)
{
    (void)state;
    int result = fchdir(earlier_folder) || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    close(earlier_folder);
    free(folder);
    return result;
}

void sandbox_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void read_and_close(int descriptor, char *text, size_t room)
{
    ssize_t size = pread(descriptor, text, room - 1, 0);
    assert_true(size >= 0);
    text[size] = '\0';
    close(descriptor);
}

const char *sandbox_read(const char *path)
{
    static char text[4096];
    read_and_close(open(path, O_RDONLY), text, sizeof text);
    return text;
}

const char *sandbox_list(const char *path)
{
    static char text[4096];
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort), length = 0;
    assert_true(count >= 0);
    text[0] = '\0';
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%s", length ? " " : "", name);
        free(entries[i]);
    }
    free(entries);
    return text;
}

struct child_result sandbox_run(int (*run)(void *context), void *context)
{
    int out = memfd_create("out", 0), err = memfd_create("err", 0);
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        exit(run(context));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    struct child_result result = {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)};
    read_and_close(out, result.out, sizeof result.out);
    read_and_close(err, result.err, sizeof result.err);
    return result;
}
