/* What the page's other scripts share: data, elements and amounts in words. */
"use strict";

const page = (() => {
	const UNKNOWN = "–";

	function figures(value) {
		const size = Math.abs(value);

		return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
	}

	function scaled(value, base, units) {
		let unit = 0;

		if (!Number.isFinite(value))
			return UNKNOWN;
		for (; Math.abs(value) >= base - 0.5 && unit < units.length - 1; unit++)
			value /= base;
		return `${unit ? figures(value) : Math.round(value)} ${units[unit]}`;
	}

	return {
		data(id) {
			const script = document.getElementById(id);

			return script && JSON.parse(script.textContent);
		},
		element(tag, className, text) {
			const element = document.createElement(tag);

			if (className)
				element.className = className;
			if (text !== undefined)
				element.textContent = text;
			return element;
		},
		duration: (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]),
		bytes: (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]),
		count: (count) => Number.isFinite(count) ? count.toLocaleString("en-US") : UNKNOWN,
		/* 0% and 100% only where exact. */
		share(share) {
			if (!Number.isFinite(share))
				return UNKNOWN;
			if (share > 0 && share < 0.005)
				return "<1%";
			return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
		},
	};
})();

/* The navigation marks the section that is being read. */
{
	const READING_LINE = 160; /* pixels below the window's top */
	const links = [...document.querySelectorAll("nav a:not(.brand)")];
	const mark = () => {
		const passed = links.filter((link) =>
			document.querySelector(link.hash).getBoundingClientRect().top < READING_LINE);

		for (const link of links)
			link.setAttribute("aria-current", link === (passed[passed.length - 1] || links[0]));
	};

	addEventListener("scroll", mark, { passive: true });
	mark();
}

/* Paper has no folds. */
addEventListener("beforeprint", () => {
	const closed = document.querySelectorAll("details:not([open])");

	closed.forEach((fold) => { fold.open = true; });
	addEventListener("afterprint", () => closed.forEach((fold) => { fold.open = false; }),
		{ once: true });
});
