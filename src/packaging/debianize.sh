#!/bin/sh
# usage: debianize.sh VERSION BUILD_PACKAGE...
# Makes debian/ in an unpacked release. What the project states elsewhere (version, packages, licence) is filled in.
# DEBFULLNAME and DEBEMAIL name the package's maintainer.
set -eu
version=$1
shift
maintainer="${DEBFULLNAME:-The pt2db authors} <${DEBEMAIL:-pt2db@example.org}>"

cp -R src/packaging/debian debian
sed -i -e "s|@MAINTAINER@|$maintainer|" -e "s|@BUILD_PACKAGES@|$(echo "$*" | sed 's/ /, /g')|" debian/control
cp LICENSE debian/copyright
cat >debian/changelog <<END
pt2db ($version) unstable; urgency=medium

  * Release $version.

 -- $maintainer  $(date -R -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
