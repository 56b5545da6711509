// Small comforts. Every page and form works without them.

const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const select of document.querySelectorAll("select[name=zone]")) {
  if (here.includes("/") && ![...select.options].some((option) => option.value === here)) {
    select.add(new Option(here), 1);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
  if (target.matches("[data-toggle]")) {
    for (const box of target.closest("table").querySelectorAll("tbody input[type=checkbox]")) box.checked = target.checked;
  }
});

// Back restores the choice that led away from a page, which would then name another cluster than the page's own.
addEventListener("pageshow", () => document.querySelector("select.cluster")?.form.reset());

// Typing in a field picks the choice that the field belongs to.
document.addEventListener("input", ({ target }) => {
  const choice = target.dataset.picks && document.getElementById(target.dataset.picks);
  if (choice && target.value) choice.checked = true;
});

// The slash leads to the jump field, the arrows through what it found, and Escape out of it.
document.addEventListener("keydown", (event) => {
  const stops = [...document.querySelectorAll(".jump input, .jump a")];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && stops.length && !event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    event.preventDefault();
    stops[0].select();
    stops[0].focus();
  } else if (at >= 0 && step) {
    event.preventDefault();
    stops[at + step]?.focus();
  } else if (at >= 0 && event.key === "Escape") {
    event.target.blur();
  }
});

// A refresh waits while the tab is hidden or text is selected, and says so when it fails.
const isRefresh = (event) => event.target.id === "live";
document.addEventListener("htmx:before:request", (event) => {
  const selecting = !getSelection().isCollapsed && !document.activeElement.matches("input");
  if (isRefresh(event) && (document.hidden || selecting)) event.preventDefault();
});
document.addEventListener("htmx:finally:request", (event) => {
  const { response, request } = event.detail.ctx;
  if (isRefresh(event) && !request.signal?.aborted) {
    document.getElementById("offline").hidden = response?.status < 400;
  }
});
