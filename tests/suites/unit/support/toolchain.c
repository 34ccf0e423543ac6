#include "support/toolchain.h"

#include "base/vec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *folder;
static VEC(char *) strings;

static char *keep(char *text)
{
    VEC_PUSH(&strings, text);
    return text;
}

int toolchain_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    folder = keep(mem_printf("%s/pt2db-test-XXXXXX", parent && parent[0] == '/' ? parent : "/tmp"));
    return !mkdtemp(folder) || chdir(folder) || setenv("HOME", folder, 1) || setenv("LC_ALL", "C", 1) ||
           unsetenv("DEBUGINFOD_URLS");
}

int toolchain_leave(void **state)
{
    (void)state;
    int status = chdir("/");
    toolchain_run("rm -rf '%s'", folder);
    VEC_EACH (text, &strings)
        free(*text);
    VEC_FREE(&strings);
    return status;
}

void toolchain_require_x86(void)
{
#ifndef __x86_64__
    skip();
#endif
}

const char *toolchain_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = keep(mem_vprintf(format, arguments));
    va_end(arguments);
    return text;
}

const char *toolchain_path(const char *name)
{
    return toolchain_text("%s/%s", folder, name);
}

const char *toolchain_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = keep(mem_vprintf(format, arguments));
    va_end(arguments);

    FILE *stream = popen(command, "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(stream);
    VEC(char) output = {0};
    for (int next; (next = getc(stream)) != EOF;)
        VEC_PUSH(&output, (char)next);
    if (output.count && *VEC_LAST(&output) == '\n')
        output.count--;
    VEC_PUSH(&output, '\0');
    keep(output.items);
    if (pclose(stream) != 0)
        fail_msg("failed: %s", command);
    return output.items;
}

void toolchain_write(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

u64 toolchain_address(const char *program, const char *symbol)
{
    return strtoull(toolchain_run("nm '%s' | grep -m1 ' [^U] %s$'", program, symbol), NULL, 16);
}

u64 toolchain_offset(const char *program, u64 address)
{
    char *next = (char *)toolchain_run("objdump -hw '%s' | awk '/CODE/ { print $3, $4, $6 }'", program);
    while (*next) {
        u64 size = strtoull(next, &next, 16), start = strtoull(next, &next, 16);
        u64 offset = strtoull(next, &next, 16);
        if (address - start < size)
            return offset + (address - start);
    }
    fail_msg("%s has no code at %" PRIx64, program, address);
    return 0;
}
