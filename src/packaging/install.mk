# `make install`, `uninstall`, `dist`, `wheel` and `deb`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/pt2db
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
INSTALL ?= install
# The system's own, which sees the modules that `make deps` installs.
PYTHON ?= /usr/bin/python3
# Where that looks for packages under PREFIX. With no Python, or `PYTHONDIR=`, the package is left out.
PYTHONDIR ?= $(call ask_once,PYTHONDIR,$(PYTHON) src/packaging/python_folder.py "$(PREFIX)" 2>/dev/null)

VERSION := $(shell sed -n 's/.*PT2DB_VERSION "\(.*\)"/\1/p' src/base/version.h)
RELEASE := pt2db-$(VERSION)
RELEASE_FILES := $(wildcard Makefile README.md LICENSE src schema tests queries docs \
	.ci .clang-format .clang-tidy .flake8 .gitignore .mypy.ini)
DOCUMENTS := $(filter-out docs/pt2db.1,$(shell find $(wildcard README.md tests/README.md docs) -type f ! -name '*.pyc'))
SQL_FILES := $(wildcard queries/*.sql queries/remarks/*.sql schema/shadows/*.sql)
PACKAGE_FILES = $(if $(PYTHONDIR),$(notdir $(wildcard src/python/pt2db/*.py)) py.typed)

.PHONY: install uninstall dist wheel deb

install: $(BUILD)/pt2db
	$(INSTALL) -D -m 755 $< "$(DESTDIR)$(BINDIR)/pt2db"
	$(INSTALL) -D -m 644 docs/pt2db.1 "$(DESTDIR)$(MANDIR)/man1/pt2db.1"
	$(INSTALL) -D -m 644 src/packaging/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/pt2db"
	for file in $(DOCUMENTS); do $(INSTALL) -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	for file in $(SQL_FILES); do $(INSTALL) -D -m 644 $$file "$(DESTDIR)$(DATADIR)/pt2db/$$file" || exit; done
	for file in $(PACKAGE_FILES); do \
		$(INSTALL) -D -m 644 src/python/pt2db/$$file "$(DESTDIR)$(PYTHONDIR)/pt2db/$$file" || exit; done

# Only our own files go, and then those of our own folders that are empty.
uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/pt2db" "$(DESTDIR)$(MANDIR)/man1/pt2db.1" "$(DESTDIR)$(COMPLETIONDIR)/pt2db" \
		$(DOCUMENTS:%="$(DESTDIR)$(DOCDIR)/%") $(SQL_FILES:%="$(DESTDIR)$(DATADIR)/pt2db/%") \
		$(PACKAGE_FILES:%="$(DESTDIR)$(PYTHONDIR)/pt2db/%") \
		$(if $(PYTHONDIR),"$(DESTDIR)$(PYTHONDIR)/pt2db/__pycache__"/*.pyc)
	for folder in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(DATADIR)/pt2db" $(if $(PYTHONDIR),"$(DESTDIR)$(PYTHONDIR)/pt2db"); do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' --exclude __pycache__ \
		--exclude src/python/build --exclude '*.egg-info' --sort name --owner 0 --group 0 --numeric-owner $(RELEASE_FILES)

# From a copy, since setuptools leaves files beside the source. It needs no network.
wheel: | $(AFTER_DEPS)
	rm -rf $(BUILD)/wheel && mkdir -p $(BUILD)/wheel
	cp -RL $(addprefix src/python/,LICENSE pyproject.toml pt2db) $(BUILD)/wheel
	$(PYTHON) -m pip wheel --quiet --no-build-isolation --no-deps --no-index --wheel-dir $(BUILD) $(abspath $(BUILD)/wheel)

# Built from the release, with Debian's flags rather than those of this make.
deb: dist | $(AFTER_DEPS)
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xzf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && sh src/packaging/debianize.sh $(VERSION) $(BUILD_PACKAGES) && \
		env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u PREFIX -u DESTDIR dpkg-buildpackage --build=binary --no-sign
