// What pages share: live refresh that waits for the reader, selection, and small conveniences.
(() => {
  "use strict";

  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const secure = location.protocol === "https:" ? "; Secure" : "";
  const remember = (name, value) => { document.cookie = `pawl_${name}=${value}; Path=/console/; Max-Age=31536000; SameSite=Lax${secure}`; };
  if (zone) remember("zone", zone);

  // The menu's groups stay as the reader leaves them. A click comes before its toggle.
  const groups = [...document.querySelectorAll("[data-group]")];
  for (const clicked of groups) {
    clicked.querySelector("summary").addEventListener("click", () => {
      remember("menu", groups.filter((group) => group.open !== (group === clicked)).map((group) => group.dataset.group).join(".") || "-");
    });
  }

  // Live refresh. Rows under data-hold keep still while they have the focus, or,
  // with data-hold="pointer", the pointer: else a click could land on another row.
  const hovers = matchMedia("(hover: hover)");
  let switchedOff = false;

  function held() {
    const live = document.getElementById("live");
    const selection = getSelection();
    return Boolean(live && (
      !selection.isCollapsed && selection.containsNode(live, true) ||
      live.querySelector("input[type=checkbox]:checked, [data-hold] :focus-visible") ||
      hovers.matches && live.querySelector("[data-hold=pointer]:hover")));
  }

  function showPulse() {
    const state = switchedOff ? "off" : held() ? "held" : "live";
    document.getElementById("pulse")?.setAttribute("data-state", state);
    return state;
  }

  function showOutage(kind) {
    for (const name of ["server", "database"]) document.getElementById(`outage-${name}`).hidden = name !== kind;
  }

  document.addEventListener("htmx:before:request", (event) => {
    if (event.target.id === "live" && (showPulse() !== "live" || document.hidden)) event.preventDefault();
  });

  document.addEventListener("htmx:after:request", (event) => {
    const { status, headers } = event.detail.ctx.response;
    if (status === 401) return; // the answer reloads the page, which then asks to sign in
    if (status === 404) location.reload();
    showOutage(status < 500 ? "" : status === 503 && headers.has("Refresh") ? "database" : "server");
    const shown = event.target.id === "live" ? status === 200 && showPulse() === "live" : status === 200 || status === 422;
    if (!shown) event.preventDefault();
  });

  document.addEventListener("htmx:error", () => showOutage("server"));

  function showSelection(form) {
    const boxes = [...form.querySelectorAll("[name=id]")];
    const count = boxes.filter((box) => box.checked).length;
    form.querySelector("output").textContent = count;
    Object.assign(form.querySelector("#select-all"), { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length });
    showPulse();
  }

  document.addEventListener("change", ({ target }) => {
    const form = target.closest(".selection");
    if (!form) return;
    if (target.id === "select-all") form.querySelectorAll("[name=id]").forEach((box) => { box.checked = target.checked; });
    showSelection(form);
  });

  // Going back restores the ticks.
  addEventListener("pageshow", () => setTimeout(() => document.querySelectorAll(".selection").forEach(showSelection)));

  // Without HTTPS there is no clipboard, so the text is left selected.
  async function copy(button) {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(text.textContent);
    getSelection().removeAllRanges();
    button.textContent = button.dataset.copy;
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.id === "pulse") {
      switchedOff = !switchedOff;
      showPulse();
    } else if (button?.dataset.copy) {
      copy(button);
    } else if (button?.dataset.fills) {
      const input = document.getElementById(button.dataset.fills);
      input.value = button.value;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  });

  document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));

  for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
    tab.parentElement.scrollLeft = tab.offsetLeft - (tab.parentElement.clientWidth - tab.clientWidth) / 2;
  }
})();
