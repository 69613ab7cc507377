/* Chooses the figures in the listings' margins: all of them would leave no room for the code. */
{
	const USUAL = ["CPU time", "Heap bytes", "Allocations", "First touch", "Remote touch", "Remote accesses"];
	const titles = new Map([...document.querySelectorAll(".listing th[data-column]")]
		.map((heading) => [heading.dataset.column, heading.textContent]));

	for (const [column, title] of titles) {
		const button = page.element("button", "", title);
		const show = (shown) => {
			button.setAttribute("aria-pressed", shown);
			for (const cell of document.querySelectorAll(`.listing [data-column="${column}"]`))
				cell.hidden = !shown;
		};

		button.addEventListener("click", () => show(button.getAttribute("aria-pressed") !== "true"));
		show(titles.size <= 4 || USUAL.includes(title));
		document.getElementById("source-columns").append(button);
	}
}
