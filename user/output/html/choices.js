/* Of several figures of one thing, buttons choose the one that is shown. */
for (const group of document.querySelectorAll(".choices")) {
	const figures = [...group.querySelectorAll("[data-choice]")];
	const buttons = figures.map((figure) => page.element("button", "", figure.dataset.choice));
	const bar = page.element("div", "buttons");
	const choose = (chosen) => figures.forEach((figure, index) => {
		figure.hidden = index !== chosen;
		buttons[index].setAttribute("aria-pressed", index === chosen);
		group.dispatchEvent(new Event("choice", { bubbles: true }));
	});

	if (figures.length < 2)
		continue;
	buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
	bar.append(...buttons);
	group.prepend(bar);
	choose(0);
}
