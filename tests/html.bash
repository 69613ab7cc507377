# Opens the HTML report in headless Chromium. One browser serves all the tests of a file.
# shellcheck disable=SC2154 # helpers.bash sets the variables

BROWSER_DRIVER=(/usr/bin/python3 "$TESTS/browser.py")

# browser_start: for setup_file. It returns at once; the first command waits for the browser.
browser_start() {
	cd "$BATS_FILE_TMPDIR" || return
	spawn browser sh -c 'exec "$@" 2>browser.log' sh "${BROWSER_DRIVER[@]}" serve
}

# browser_stop: for teardown_file.
browser_stop() {
	cd "$BATS_FILE_TMPDIR" || return
	"${BROWSER_DRIVER[@]}" stop
	reap browser
}

# in_browser PAGE <SCRIPT: runs Python with `page` (see browser.py) and `same`. A console error or a
# request is a failure.
in_browser() {
	local page
	page=$(realpath "$1")
	(cd "$BATS_FILE_TMPDIR" && "${BROWSER_DRIVER[@]}" run "$page")
}
