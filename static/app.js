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

// Typing in a field picks the choice that the field belongs to.
document.addEventListener("input", ({ target }) => {
  const choice = target.dataset.picks && document.getElementById(target.dataset.picks);
  if (choice && target.value) choice.checked = true;
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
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
