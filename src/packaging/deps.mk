# `make deps` installs what the build, the demo, `make test` and `make bench` need, on Debian and Ubuntu.
# `make deps-full` adds what `make lint`, `make coverage`, `make deb`, `make wheel` and `make test-full` need.

BUILD_PACKAGES := pkg-config libsqlite3-dev libelf-dev libdw-dev libcapstone-dev libxxhash-dev libzstd-dev \
	liblzma-dev zlib1g-dev libiberty-dev libdebuginfod-dev
PERF_PACKAGE = $(if $(shell grep -s '^ID.*ubuntu' /etc/os-release),linux-tools-generic,linux-perf)
TEST_PACKAGES = build-essential sqlite3 time python3 python3-pytest python3-pytest-xdist libcmocka-dev \
	libzydis-dev libipt-dev strace debuginfod dwz python3-pandas python3-matplotlib $(PERF_PACKAGE)
FULL_PACKAGES := clang-format clang-tidy python3-flake8 python3-mypy shellcheck gcovr \
	debhelper lintian man-db bash-completion git clang libclang-rt-dev
# For packaging the Python package.
FULL_PACKAGES += dh-python python3-pip python3-setuptools python3-venv python3-wheel
# For perf's exporter, which `make bench EXPORTER=1` runs, and its viewer.
FULL_PACKAGES += python3-pyside2.qtsql python3-pyside2.qtwidgets libqt5sql5-sqlite
# For the pictures, the notebook and Dask. npm fetches speedscope; Debian's would replace another's Node.js.
FULL_PACKAGES += chromium fonts-dejavu-core $(if $(shell command -v npm),,npm) python3-nbclient python3-ipykernel \
	python3-dask python3-distributed
# For the manual's example. This package has Redis's server too, and starts none.
FULL_PACKAGES += redis-tools
# For the call stacks of other languages. A compiler that was installed in another way will do.
GO_PACKAGE = $(if $(shell command -v go),,golang-go)
FULL_PACKAGES += $(GO_PACKAGE) $(if $(shell command -v rustc),,rustc) $(if $(shell command -v ocamlopt),,ocaml) \
	$(if $(shell command -v fpc),,fp-compiler)
# For the emulated machine, which runs on Debian 12 alone. Its kernel is downloaded by the tests, and not installed.
MACHINE_PACKAGES = $(if $(shell grep -s '^VERSION_CODENAME=bookworm' /etc/os-release),qemu-system-x86 cpio \
	$(if $(shell command -v busybox),,busybox-static))

.PHONY: deps deps-full deps-slow deps-kernel
deps:
	@sh src/packaging/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)

deps-full: deps
	@sh src/packaging/install-packages.sh $(FULL_PACKAGES) $(MACHINE_PACKAGES)

deps-kernel: deps
	@sh src/packaging/install-packages.sh $(MACHINE_PACKAGES) $(GO_PACKAGE)

# For the arm64 build and the JavaScript of `make test-slow`.
deps-slow: deps
	@sh src/packaging/install-packages.sh clang binutils-aarch64-linux-gnu qemu-user \
		$(if $(shell command -v node),,nodejs)
