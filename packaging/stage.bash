# What the package and the tarball share: an installed tree, stripped, in a folder that is removed at exit.

export LC_ALL=C SOURCE_DATE_EPOCH
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() { echo "${0##*/}: $*" >&2; exit 1; }

command -v dpkg-query >/dev/null || die "this needs Debian's tools; elsewhere, use make install"

# usage: stage ROOT PREFIX INSTALL_COMMAND...
stage() {
	local file
	"${@:3}" DESTDIR="$1"
	for file in "$1$2"/{bin/stepscope,lib/stepscope/libstepscope.so}; do
		$OBJCOPY --strip-unneeded --remove-section=.comment "$file"
	done
}

# usage: package_of FILE   Fails if no Debian package owns it.
package_of() { dpkg-query -S "$(realpath "$1")" 2>/dev/null | sed 's/: .*//'; }

# usage: source_of PACKAGE...   The source packages, which hold the code that the GPL asks for.
source_of() { dpkg-query -W -f '${source:Package} (= ${source:Version})\n' "$@"; }

# Prints nothing for a build without libperf, or one from an archive that tools/libperf was given.
libperf_source() {
	local note
	note=$(dirname "${LIBPERF_LIBS%% *}")/../source
	[[ $LIBPERF_LIBS != /* || ! -f $note ]] || cat "$note"
}

# usage: copyright   The package's file, less its lines on libperf where the build has none.
copyright() {
	if [[ $LIBPERF_LIBS ]]; then
		sed '/^#/d' "$(dirname "$0")/debian/copyright"
	else
		sed '/^# libperf/,/^# end/d' "$(dirname "$0")/debian/copyright"
	fi
	echo
	sed -n '/^Redistribution and use/,/^THE USE OF/p' "$(dirname "$0")/../LICENSE"
}
