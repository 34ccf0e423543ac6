"""The recording that `make demo` converts."""

from tests.generators.formats import packets
from .. import tracers
from ..recording import Options
from ..system import System


class SlowRequest(System):
    """A server answers 200 requests.  One of them misses the cache, and waits for the disk."""

    options = Options("perf record -e intel_pt/cyc/u -- server", scope="task", kernel=False,
                      config=tracers.DEFAULT_CONFIG | packets.CYC, psb_bytes=4096)
    cpu_count = 1
    min_branches = 0
    tick_periods = (300, 400)
    sleep_periods = (150, 200)
    requests = 200

    def populate(self):
        self.task = self.launch("server")
        self.served, self.slow_request = 0, self.rng.randrange(self.requests // 2, self.requests)
        return [self.task]

    def on_cache_misses(self, cpu):
        self.served += 1
        return self.served == self.slow_request

    def on_should_quit(self, cpu):
        return self.served == self.requests

    def finished(self):
        return self.task.dead
