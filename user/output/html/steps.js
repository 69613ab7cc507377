/* Opens one step: what explains it, its parts and counters beside the median, and its ranks. */
addEventListener("DOMContentLoaded", () => {
	const SLOWEST_LISTED = 8;
	const FEW_RANKS = 5; /* fit beside the phases */
	const CLOSE_SHARE = 0.9;
	const NOTABLE_SHARE = 0.1;
	const data = page.data("step-data"), panel = document.getElementById("step");
	const { element, duration } = page;

	if (!data?.steps.length)
		return;

	const steps = data.steps;
	let shown;

	/* One rank's part in a step. A summarised row gives the mean of its steps. */
	function unpack([place, number, count, total, waiting, isEstimated, values, blame]) {
		const time = total / count;

		return {
			place, number, count, time, waiting, isEstimated, blame,
			rank: data.ranks[place],
			own: time - waiting,
			value: (at) => Number.isFinite(values[at]) ? values[at] / count : NaN,
			median: (at) => Number.isFinite(data.ranks[place].values[at]) ?
				data.ranks[place].values[at] : NaN,
		};
	}

	function parent(tag, className, ...children) {
		const made = element(tag, className);

		made.append(...children);
		return made;
	}

	function button(text, id, action) {
		const made = element("button", "", text);

		made.id = id;
		made.addEventListener("click", action);
		return made;
	}

	function number(value, words, className = "") {
		const cell = element("td", `number ${className}`, words);

		if (Number.isFinite(value))
			cell.dataset.value = value;
		return cell;
	}

	function bar(value, words, share) {
		const cell = number(value, words);

		cell.dataset.share = share;
		cell.style.setProperty("--share", Math.min(Math.max(share, 0), 1));
		return cell;
	}

	/* The first column is text, and the others are numbers. */
	function table(id, headings, rows) {
		const head = headings.map((text, column) => element("th", column ? "number" : "", text));
		const made = parent("table", "", parent("thead", "", parent("tr", "", ...head)),
			parent("tbody", "", ...rows));

		made.id = id;
		return parent("div", "table", made);
	}

	function comparison(name, value, median, words, isNotable) {
		const change = value - median;
		const sign = change > 0 ? "+" : change < 0 ? "−" : "";

		return parent("tr", "", parent("td", "", ...name), number(value, words(value)),
			number(median, words(median)),
			number(change, change ? sign + words(Math.abs(change)) : "", isNotable ? "more" : ""));
	}

	function colored(className, split, part) {
		const made = element("span", className), index = split.parts.indexOf(part);

		made.style.background = index === split.parts.length - 1 ? "#8c959f" : `var(--s${index})`;
		return made;
	}

	function splitPart(split, one) {
		const parts = split.parts.filter(({ at }) => one.value(at) > 0 || one.median(at) > 0);
		const sum = (amount) => parts.reduce((total, { at }) => total + (amount(at) || 0), 0);
		const whole = Math.max(sum(one.value), sum(one.median));
		const stack = (label, amount) => !sum(amount) ? [] : [element("span", "note", label),
			parent("div", "stack", ...parts.map((part) => {
				const piece = colored("", split, part);

				piece.style.width = `${100 * (amount(part.at) || 0) / whole}%`;
				piece.title = `${part.name}: ${duration(amount(part.at))}`;
				return piece;
			}))];
		const rows = parts.map((part) => comparison(
			[colored("swatch", split, part), part.name], one.value(part.at), one.median(part.at),
			duration, one.value(part.at) - one.median(part.at) > NOTABLE_SHARE * one.rank.median));

		if (!split.parts.slice(0, -1).some((part) => parts.includes(part)))
			return [];
		return [element("h4", "", split.name),
			parent("div", "stacks", ...stack("This step", one.value), ...stack("Median", one.median)),
			table(`step-${split.name.toLowerCase()}`, ["", "This step", "Median", "Change"], rows)];
	}

	function counterPart(one) {
		const rows = data.counters.filter(({ at }) => one.value(at) > 0 || one.median(at) > 0)
			.map(({ name, unit, at, canBeEstimate }) => comparison(
				[one.isEstimated && canBeEstimate ? `${name} (estimate)` : name], one.value(at),
				one.median(at), page[unit], one.value(at) > 2 * one.median(at)));

		return rows.length ? [element("h4", "", "Counters"),
			table("step-counters", ["", "This step", "Median", "Change"], rows)] : [];
	}

	function blamePart(one) {
		if (!one.blame)
			return [];

		const [unexplained, shares] = one.blame, excess = one.time - one.rank.median;
		const row = (name, ns, isEstimate) => parent("tr", "", element("td", "", name),
			number(ns, (isEstimate ? "~" : "") + duration(ns)),
			bar(ns, page.share(ns / excess), ns / excess));
		const rows = shares.map(([cause, ns, isEstimate]) => row(data.causes[cause], ns, isEstimate));

		if (unexplained > 0)
			rows.push(row("not explained", unexplained));
		return [element("h4", "", `What explains the extra ${duration(excess)}`),
			table("step-causes", ["Cause", "Time", "Share"], rows)];
	}

	function rankPart(index, ranks, one) {
		const hasWaits = ranks.some((other) => other.waiting !== null);
		const longest = Math.max(...ranks.map((other) => other.time), 1);
		const rows = ranks.map((other) => {
			const own = other.waiting === null ? NaN : other.own;
			const row = parent("tr", "", parent("td", "", button(other.rank.name,
				`step-rank-${other.place}`, () => open(index, other.place))),
			number(other.time, duration(other.time)));

			if (hasWaits)
				row.append(number(other.waiting, duration(other.waiting)),
					bar(own, duration(own), own / longest));
			row.setAttribute("aria-current", other === one);
			return row;
		});
		const made = table("step-ranks",
			["Rank", "Step", ...hasWaits ? ["Waiting", "Outside waits"] : []], rows);
		const part = parent("div", "", element("h4", "", "Ranks"), made);

		if (data.ranks.length < 2)
			return [];
		if (steps[index].rankCount > ranks.length)
			part.append(element("p", "note", `Of ${page.count(steps[index].rankCount)} ranks, ` +
				"those that took longest, in all and outside waits."));
		page.enliven(made.firstChild);
		return [part];
	}

	function sentence(step, one) {
		const excess = one.time - one.rank.median;

		if (one.count > 1)
			return `It is one of ${page.count(one.count)} steps that ${one.rank.name} recorded ` +
				`together. These are their means: a step took ${duration(one.time)}.`;
		return `It took ${duration(one.time)} for ${one.rank.name}` +
			(one.number === step.number ? "" : `, which numbers it ${one.number}`) +
			(one.rank.median === null ? ". There are too few steps for a median." :
				!excess ? ", and is its median step." :
					`: ${duration(Math.abs(excess))} ${excess > 0 ? "more" : "less"} than its ` +
					`median of ${duration(one.rank.median)}.`);
	}

	/* The rank that took longest comes first in a step. */
	const longestOf = (step) => unpack(step.ranks[0]).time;
	const slowest = [...steps.keys()].sort((a, b) => longestOf(steps[b]) - longestOf(steps[a]) || a - b)
		.slice(0, SLOWEST_LISTED);

	function controls(index, place) {
		const move = (text, id, to) => Object.assign(button(text, id, () => open(to, place)),
			{ disabled: !steps[to] });
		const listed = slowest.map((other) => {
			const made = button(`${steps[other].number} · ${duration(longestOf(steps[other]))}`,
				`step-number-${steps[other].number}`, () => open(other));

			made.setAttribute("aria-pressed", other === index);
			return made;
		});

		return [parent("div", "buttons", element("h3", "", `Step ${steps[index].number}`),
			move("← Earlier", "step-earlier", index - 1), move("Later →", "step-later", index + 1)),
		parent("div", "buttons slowest", element("span", "note", "Slowest"), ...listed)];
	}

	function markCharts() {
		const key = `[data-key="${steps[shown.index].number}"]`;
		const column = document.querySelector(`#step-times figure:not([hidden]) ${key}`);

		document.querySelectorAll(".open-mark").forEach((mark) => mark.remove());
		document.querySelectorAll("#rank-steps .open").forEach((cell) => cell.classList.remove("open"));
		document.querySelectorAll(`#rank-steps ${key}`).forEach((cell) => cell.classList.add("open"));
		if (!column)
			return;

		const box = column.getBBox(), mark = document.createElementNS(column.namespaceURI, "path");

		mark.setAttribute("class", "open-mark");
		mark.setAttribute("d", `M${box.x + box.width / 2} ${box.y - 2}l-5-8h10z`);
		column.parentNode.append(mark);
	}

	/* Without a `place`, it shows the rank that set the pace, as the step's bar does. */
	function open(index, place) {
		const ranks = steps[index].ranks.map(unpack).sort((a, b) => b.own - a.own);
		const one = ranks.find((other) => other.place === place) ||
			ranks.find((other) => other.time >= CLOSE_SHARE * longestOf(steps[index]));
		const focused = panel.contains(document.activeElement) && document.activeElement.id;
		const [phases, thread, device] = data.splits.map((split) => splitPart(split, one));
		const [few, many] = ranks.length <= FEW_RANKS ? [rankPart(index, ranks, one), []] :
			[[], rankPart(index, ranks, one)];
		const parts = [[...blamePart(one), ...few, ...counterPart(one)], [...phases, ...device, ...thread]]
			.filter((part) => part.length).map((part) => parent("div", "", ...part));

		shown = { index, place };
		panel.replaceChildren(...controls(index, place), element("p", "", sentence(steps[index], one)),
			parent("div", "parts", ...parts), ...many);
		if (focused) {
			const again = document.getElementById(focused);

			(again && !again.disabled ? again : panel).focus({ preventScroll: true });
		}
		markCharts();
	}

	function reveal(wanted, place) {
		const distance = (index) => Math.abs(steps[index].number - wanted);
		const nearest = [...steps.keys()].reduce((a, b) => distance(b) < distance(a) ? b : a);

		open(nearest, place);
		if (distance(nearest))
			panel.querySelector("p").prepend(`Step ${wanted} is not kept in full; this is the nearest. `);
		panel.focus({ preventScroll: true });
		panel.scrollIntoView({ block: "nearest" });
	}

	function follow(hash) {
		const [, step, rank] = /^#step=(-?\d+)(?:&rank=(\d+))?$/.exec(hash) || [];

		if (step)
			reveal(Number(step), data.ranks.findIndex((other) => other && other.number === Number(rank)));
	}

	/* A short bar is hard to hit, so all the height above it counts. */
	function barNear(event) {
		const chart = event.target.closest("#step-times svg");

		return chart && [...chart.querySelectorAll("[data-key]")].find((column) => {
			const box = column.getBoundingClientRect();

			return event.clientX >= box.left - 1 && event.clientX <= box.right + 1;
		});
	}

	document.addEventListener("click", (event) => {
		const link = event.target.closest('a[href^="#step="]');
		const keyed = event.target.closest("[data-key]") || barNear(event);

		if (link)
			follow(link.hash);
		if (!keyed)
			return;
		if (keyed.closest("#rank-steps")) {
			const box = keyed.getBoundingClientRect();

			reveal(Number(keyed.dataset.key),
				Math.floor((event.clientY - box.top) / box.height * data.ranks.length));
		} else if (keyed.closest("#step-times") || (data.isFirstJob && keyed.closest(".step-link"))) {
			reveal(Number(keyed.dataset.key));
		}
	});
	panel.addEventListener("keydown", (event) => {
		const to = shown.index + { ArrowLeft: -1, ArrowRight: 1 }[event.key];

		if (!steps[to] || event.altKey || event.target.matches("input"))
			return;
		event.preventDefault();
		open(to, shown.place);
	});
	document.addEventListener("choice", markCharts);
	addEventListener("hashchange", () => follow(location.hash));
	open(slowest[0]);
	follow(location.hash);
});
