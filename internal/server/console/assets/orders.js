// The import of stock. Its form is sent from the page, which keeps the file while a question about it is answered.
(() => {
  "use strict";

  const form = document.getElementById("import");
  if (!form) return;
  const lost = document.getElementById("import-lost");

  form.addEventListener("htmx:before:request", () => { lost.hidden = true; });
  form.addEventListener("htmx:error", () => { lost.hidden = false; });
  form.addEventListener("htmx:after:request", (event) => {
    const { status } = event.detail.ctx.response;
    lost.hidden = status === 200 || status === 422;
    if (status !== 200) return;
    form.reset();
    htmx.trigger("#live", "every");
  });

  // Answers are about one file, and must not pass to the next.
  const forget = () => form.querySelectorAll("#reading [name]").forEach((option) => { option.value = ""; });
  form.addEventListener("reset", () => setTimeout(forget));
  document.getElementById("file").addEventListener("change", forget);
})();
