// Keeps the ticks of the group list while it is filtered, sorted and paged. They are part of the page's URL.

const ticked = new Set(new URL(location).searchParams.getAll("ticked"));
const boxes = () => [...document.querySelectorAll("input[type=checkbox][form=ticked]")];

function withTicks(address) {
  const url = new URL(address);
  url.searchParams.delete("ticked");
  for (const name of ticked) url.searchParams.append("ticked", name);
  return url;
}

// A ticked group that the list does not show is named beside the buttons, and sent with them.
function showTicks() {
  for (const box of boxes()) box.checked = ticked.has(box.value);
  const listed = new Set(boxes().map((box) => box.value));
  const unlisted = [...ticked].filter((name) => !listed.has(name));
  const summary = document.getElementById("ticks"); // which a list of several clusters lacks
  if (summary && summary.dataset.shows !== JSON.stringify(unlisted)) {
    summary.dataset.shows = JSON.stringify(unlisted);
    summary.replaceChildren(...unlisted.map((value) => Object.assign(document.createElement("input"), { type: "hidden", name: "group", value })));
    if (unlisted.length) {
      const more = unlisted.length > 3 ? ` and ${unlisted.length - 3} more` : "";
      const untick = Object.assign(document.createElement("button"), { type: "button", textContent: "Untick" });
      untick.addEventListener("click", () => {
        for (const name of unlisted) ticked.delete(name);
        showTicks();
      });
      summary.append(`Also ticked: ${unlisted.slice(0, 3).join(", ")}${more} `, untick);
    }
  }
  if (withTicks(location).search !== location.search) history.replaceState(history.state, "", withTicks(location));
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[form=ticked], [data-toggle]")) return;
  for (const box of boxes()) box.checked ? ticked.add(box.value) : ticked.delete(box.value);
  showTicks();
});
document.addEventListener("click", ({ target }) => {
  const link = target.closest("#list :is(thead, .pager, .empty) a");
  if (link) link.href = withTicks(link.href);
});
document.addEventListener("htmx:finally:request", showTicks);
addEventListener("pageshow", showTicks);
showTicks();
