"use strict";
(() => {
  // The server gives the time left, so a wrong clock on the phone does not matter.
  const clock = document.querySelector("time[data-left]");
  if (clock) {
    const end = Date.now() + clock.dataset.left * 1000;
    setInterval(() => {
      const left = Math.max(0, Math.round((end - Date.now()) / 1000));
      const two = (n) => String(Math.floor(n)).padStart(2, "0");
      clock.textContent = (left >= 3600 ? Math.floor(left / 3600) + ":" : "") + two(left / 60 % 60) + ":" + two(left % 60);
    }, 250);
  }

  const { stage, every } = document.querySelector("main").dataset;
  const look = async () => {
    try {
      const answer = await fetch(location.pathname + "/status");
      if (answer.ok && (await answer.json()).stage !== stage) return location.reload();
    } catch (offline) {
      // The next look tries again.
    }
    setTimeout(look, every * 1000);
  };
  if (every) setTimeout(look, every * 1000);

  const copy = document.querySelector("[data-copied]");
  if (copy && navigator.clipboard) {
    copy.hidden = false;
    copy.onclick = async () => {
      await navigator.clipboard.writeText(document.querySelector("#goods").textContent);
      copy.textContent = copy.dataset.copied;
    };
  }
})();
