// A search runs for as long as its page loads. Without this script, the browser's own Stop button ends it.
document.body.classList.add("searching");
const ended = () => document.body.classList.remove("searching");
document.addEventListener("readystatechange", ended);
if (document.readyState !== "loading") ended();
document.addEventListener("click", ({ target }) => {
  if (target.matches(".stop")) {
    window.stop();
    ended();
  }
});
