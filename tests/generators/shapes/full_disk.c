/* Preloaded, this tells a program that every file system has one megabyte free. Writes still succeed. */
#include <sys/statvfs.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fstatvfs(int descriptor, struct statvfs *space)
{
    (void)descriptor;
    *space = (struct statvfs){.f_frsize = 1000, .f_blocks = 2000, .f_bavail = 1000};
    return 0;
}
