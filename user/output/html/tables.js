/* Tables that sort by their raw values, and long ones that filter and fold. */
{
	const FIRST_ROWS = 12;
	const LEAST_TO_FILTER = 6;
	const alphabet = new Intl.Collator("en", { numeric: true });

	/* Unknown values come last in either direction. */
	const sortRows = (rows, column, isNumber, sign) => {
		const keyOf = (cell) => !cell ? undefined : isNumber ? cell.dataset.value : cell.textContent;
		const keys = new Map(rows.map((row) => [row, keyOf(row.cells[column])]));

		rows.sort((left, right) => {
			const a = keys.get(left), b = keys.get(right);

			if (a === undefined || b === undefined)
				return (a === undefined) - (b === undefined);
			return sign * (isNumber ? a - b : alphabet.compare(a, b));
		});
	};

	page.enliven = (table) => {
		const rows = [...table.tBodies[0].rows], headings = [...table.tHead.rows[0].cells];
		const filter = page.element("input"), more = page.element("button");
		const status = page.element("span", "note"), tools = page.element("div", "table-tools");
		let showsAll = false;

		const show = () => {
			const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
			let matches = 0;

			for (const row of rows) {
				const text = words.length ?
					[...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase() : "";
				const isMatch = words.every((word) => text.includes(word));

				matches += isMatch;
				row.hidden = !isMatch || (!showsAll && matches > FIRST_ROWS);
			}
			status.textContent = `${page.count(rows.filter((row) => !row.hidden).length)} of ` +
				`${page.count(rows.length)} rows`;
			more.hidden = matches <= FIRST_ROWS;
			more.textContent = showsAll ? "Show fewer" : `Show all ${page.count(matches)}`;
		};

		headings.forEach((heading, column) => {
			const button = page.element("button", "", heading.textContent);
			const isNumber = heading.classList.contains("number");

			heading.replaceChildren(button);
			heading.addEventListener("click", () => {
				const before = heading.getAttribute("aria-sort");
				const descends = before ? before === "ascending" : isNumber;

				headings.forEach((other) => other.removeAttribute("aria-sort"));
				heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
				sortRows(rows, column, isNumber, descends ? -1 : 1);
				table.tBodies[0].append(...rows);
				show();
			});
		});
		for (const cell of table.querySelectorAll("[data-share]"))
			cell.style.setProperty("--share", cell.dataset.share);
		if (rows.length < LEAST_TO_FILTER)
			return;
		filter.type = "search";
		filter.id = `${table.id}-filter`;
		filter.placeholder = filter.ariaLabel = "Filter rows";
		filter.addEventListener("input", show);
		more.id = `${table.id}-more`;
		more.addEventListener("click", () => {
			showsAll = !showsAll;
			show();
		});
		status.setAttribute("role", "status");
		tools.append(filter, status, more);
		table.parentNode.before(tools);
		show();
	};

	document.querySelectorAll("table.sortable").forEach(page.enliven);
}
