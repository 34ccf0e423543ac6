/* loader SEED: load, run and unload two plugins in turn; fails unless they share an address. */
#define _GNU_SOURCE
#include "calc.h"
#include <dlfcn.h>

static unsigned host(unsigned value)
{
    return calc(value, 1);
}

int main(int argc, char **argv)
{
    void *base = NULL;
    for (int i = 0; i < 5 && argc > 1; i++) {
        Dl_info info;
        void *plugin = dlopen(i & 1 ? "./plugin2.so" : "./plugin1.so", RTLD_LAZY);
        unsigned (*run)(unsigned, unsigned (*)(unsigned)) = dlsym(plugin, "plugin_run");
        run(atoi(argv[1]) + i, host);
        dladdr(run, &info);
        if (base && base != info.dli_fbase)
            return 1;
        base = info.dli_fbase;
        dlclose(plugin);
    }
    return 0;
}
