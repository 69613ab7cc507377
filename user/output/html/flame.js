/* Flame graphs, callers on top: a tab for each measure, zoom, search, and libraries folded away. */
{
	const data = page.data("flame-data");
	const ROW_PIXELS = 20, LEAST_PIXELS = 2, TEXT_PIXELS = 28, DEEP = 24;
	const STAND_INS = {
		unknown: "[no stack]", truncated: "[outer frames cut off]", merged: "[smaller frames]",
	};
	const KINDS = {
		own: "your code", library: "library", runtime: "runtime or allocator",
		unknown: "no stack was recorded", truncated: "the stack was too deep",
		merged: "merged to keep the page small", root: "",
	};
	/* Those of templates: std::vector<int>::at, but not <module> or operator<<. */
	const withoutArguments = (name) => {
		const shorter = name.replace(/(?<=\w)(?<!operator)<[^<>]*>/g, "‹›");

		return shorter === name ? name : withoutArguments(shorter);
	};
	const frames = (data ? data.frames : []).map(([kind, name, place]) => {
		const frame = { kind, name: STAND_INS[kind] || name, place };

		frame.label = withoutArguments(frame.name);
		frame.key = `${frame.name} ${place}`.toLowerCase();
		return frame;
	});
	const ROOT = { kind: "root", name: "all", label: "all", place: "", key: "" };

	const newNode = (frame, parent) => ({ frame, parent, amount: 0, estimated: 0, callees: new Map() });

	/* Folded, a stack keeps the user's frames then the first of each library, and the last of all. */
	function plant(graph, folded) {
		const root = newNode(ROOT, null), rows = [], open = [];

		for (const [depth, number, amount, estimated] of graph.nodes) {
			const row = { frame: frames[number], caller: open[depth - 1], amount, estimated };

			rows.push(open[depth] = row);
			row.rest = { amount, estimated };
			if (row.caller) {
				row.caller.rest.amount -= amount;
				row.caller.rest.estimated -= estimated;
			}
		}
		for (const row of rows.filter((each) => each.rest.amount > 0)) {
			let stack = [], node = root;

			for (let at = row; at; at = at.caller)
				stack.unshift(at.frame);
			if (folded)
				stack = fold(stack);
			for (const frame of [ROOT, ...stack]) {
				if (frame !== ROOT && !node.callees.has(frame))
					node.callees.set(frame, newNode(frame, node));
				node = node.callees.get(frame) || root;
				node.amount += row.rest.amount;
				node.estimated += row.rest.estimated;
			}
		}
		return root;
	}

	function fold(stack) {
		const rest = stack.slice(stack.map((frame) => frame.kind).lastIndexOf("own") + 1);
		const libraries = rest.filter((frame) => frame.kind === "library");
		const entries = libraries.filter((frame, at) => at === libraries.length - 1 ||
			at === libraries.findIndex((other) => other.place === frame.place));

		return [...stack.filter((frame) => frame.kind === "own"), ...entries.length ? entries : rest.slice(0, 1)];
	}

	function matching(node, query) {
		if (node.frame.key.includes(query))
			return node.amount;
		return [...node.callees.values()].reduce((sum, callee) => sum + matching(callee, query), 0);
	}

	class Flame {
		constructor(place, graph) {
			const tools = page.element("div", "flame-tools");
			const legend = page.element("p", "flame-legend note");

			this.graph = graph;
			this.back = page.element("button", "flame-back", "← Back");
			this.reset = page.element("button", "flame-reset", "Show all");
			this.folder = page.element("button", "flame-fold", "Fold libraries");
			this.search = page.element("input", "flame-search");
			this.found = page.element("span", "flame-found note");
			this.canvas = page.element("div", "flame");
			this.tip = page.element("div", "flame-tip");
			this.tip.hidden = true;
			this.search.type = "search";
			this.search.placeholder = this.search.ariaLabel = "Find a function or file";
			this.folder.hidden = !graph.nodes.some((node) => frames[node[1]].kind === "own");
			for (const kind of ["own", "library", "runtime"])
				legend.append(page.element("span", kind, KINDS[kind]));
			legend.append("Callers are on top; width is the amount. Click a frame to zoom.");
			if (graph.least)
				legend.append(` Frames below ${this.words(graph.least)} are merged.`);
			tools.append(this.back, this.reset, this.folder, this.search, this.found);
			place.append(tools, this.canvas, legend, this.tip);
			this.listen();
			this.show(!this.folder.hidden && graph.nodes.some((node) => node[0] >= DEEP));
		}

		listen() {
			const point = (event) => {
				const box = event.target.getBoundingClientRect();

				this.explain(event.target.node, event.clientX ?? box.left, box.bottom);
			};

			this.back.addEventListener("click", () => this.draw(this.history.pop()));
			this.reset.addEventListener("click", () => this.zoom(this.root));
			this.folder.addEventListener("click", () => this.show(!this.folded));
			this.search.addEventListener("input", () => this.draw(this.focus));
			this.canvas.addEventListener("click", (event) => this.zoom(event.target.node));
			this.canvas.addEventListener("mousemove", point);
			this.canvas.addEventListener("focusin", point);
			for (const type of ["mouseleave", "focusout"])
				this.canvas.addEventListener(type, () => this.explain(null));
			this.canvas.addEventListener("keydown", (event) => {
				if (event.key === "Escape")
					this.zoom(this.root);
			});
			new ResizeObserver(() => requestAnimationFrame(() => {
				if (this.canvas.clientWidth && this.canvas.clientWidth !== this.width)
					this.draw(this.focus);
			})).observe(this.canvas);
		}

		words(amount, inexact) {
			const write = { bytes: page.bytes, ns: page.duration }[this.graph.unit] || page.count;

			return (inexact ? "~" : "") + write(amount);
		}

		amount(node) {
			return this.words(node.amount, this.graph.inexact || (node.parent && node.estimated));
		}

		show(folded) {
			this.folded = folded;
			this.folder.setAttribute("aria-pressed", folded);
			this.root = plant(this.graph, folded);
			this.history = [];
			this.draw(this.root);
		}

		zoom(node) {
			if (!node || node === this.focus)
				return;
			this.history.push(this.focus);
			this.draw(node).focus({ preventScroll: true });
			this.explain(null);
		}

		box(node, depth, left, width, query) {
			const { kind, label, place, key } = node.frame;
			const box = page.element("button", kind);

			box.node = node;
			box.classList.toggle("inferred", node.parent !== null && node.estimated > node.amount / 2);
			if (query)
				box.classList.add(key.includes(query) ? "match" : "other");
			box.style.cssText = `top:${depth * ROW_PIXELS}px;left:${left * 100}%;width:${width * 100}%`;
			if (width * this.width >= TEXT_PIXELS)
				box.append(label, page.element("small", "",
					` ${kind === "own" && place ? `${place} · ` : ""}${this.amount(node)}`));
			else
				box.tabIndex = -1;
			this.rows = Math.max(this.rows, depth + 1);
			return box;
		}

		/* Returns the box of the frame that fills the width. */
		draw(focus) {
			const query = this.search.value.trim().toLowerCase(), boxes = [], callers = [];
			const lay = (node, depth, left) => {
				const width = node.amount / focus.amount;

				if (node !== focus && width * this.width < LEAST_PIXELS)
					return;
				boxes.push(this.box(node, depth, left, width, query));
				for (const callee of [...node.callees.values()].sort((a, b) => b.amount - a.amount)) {
					lay(callee, depth + 1, left);
					left += callee.amount / focus.amount;
				}
			};

			this.focus = focus;
			this.width = this.canvas.clientWidth;
			this.rows = 0;
			for (let node = focus.parent; node; node = node.parent)
				callers.unshift(node);
			callers.forEach((node, depth) => boxes.push(this.box(node, depth, 0, 1, query)));
			boxes.forEach((box) => box.classList.add("caller"));
			lay(focus, callers.length, 0);
			this.canvas.replaceChildren(...boxes);
			this.canvas.style.height = `${this.rows * ROW_PIXELS}px`;
			this.back.disabled = !this.history.length;
			this.reset.disabled = focus === this.root;
			this.found.textContent = query ? this.findings(query) : "";
			return boxes[callers.length];
		}

		findings(query) {
			const amount = matching(this.root, query);
			const where = this.folded ? "; folded frames are not searched" : "";

			if (!amount)
				return `No frame matches${where}`;
			return `${this.words(amount, this.graph.inexact)} matches, ` +
				`${page.share(amount / this.root.amount)} of all${where}`;
		}

		explain(node, x, y) {
			this.tip.hidden = !node;
			if (!node)
				return;

			const { kind, name, place } = node.frame;
			const itself = [...node.callees.values()].reduce((rest, callee) => rest - callee.amount, node.amount);
			const lines = [
				`${this.amount(node)}, ${page.share(node.amount / this.root.amount)} of all`,
				itself > 0 && node.callees.size && `${this.words(itself, this.graph.inexact)} in this frame itself`,
				this.graph.inexact && "~ estimated from samples",
				node.estimated && `~ the stack of ${page.share(node.estimated / node.amount)} of it was inferred`,
			];

			this.tip.replaceChildren(page.element("code", "", name),
				page.element("div", "note", [place, KINDS[kind]].filter(Boolean).join(" · ")),
				...lines.filter(Boolean).map((line) => page.element("div", "", line)));
			this.tip.style.left = "0";

			const { offsetWidth: width, offsetHeight: height } = this.tip;

			this.tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - width - 24))}px`;
			this.tip.style.top = `${y + height + 12 < innerHeight ? y + 6 : y - ROW_PIXELS - height - 6}px`;
		}
	}

	const panels = [...document.querySelectorAll(".flame-panel")];
	const tabs = panels.map((panel) => {
		const tab = page.element("button", "", panel.dataset.title);

		tab.dataset.measure = panel.dataset.measure;
		tab.addEventListener("click", () => {
			panels.forEach((each) => { each.hidden = each !== panel; });
			tabs.forEach((each) => each.setAttribute("aria-pressed", each === tab));
			panel.flame ||= new Flame(panel.querySelector(".flame-place"), data.graphs[panel.dataset.measure]);
		});
		return tab;
	});

	if (panels.length) {
		const bar = page.element("div", "flame-tabs");

		bar.append(...tabs);
		panels[0].before(bar);
		tabs[0].click();
	}
}
