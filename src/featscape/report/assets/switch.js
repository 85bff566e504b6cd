// Switches a page between epsilons. The choice is kept in the address, as in ?epsilon=1_8, so that a
// link or a reload returns to it. The part after # stays free for the links to sections.
(() => {
  "use strict";
  const buttons = [...document.querySelectorAll(".epsilons button")];
  if (!buttons.length) return;
  const epsilons = buttons.map((button) => button.value);
  const EPSILON_IN_HASH = "#epsilon-"; // a link may also name it in this way
  let chosen;

  function show(epsilon) {
    chosen = epsilon;
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === chosen);
    for (const part of document.querySelectorAll("[data-epsilon]")) part.hidden = part.dataset.epsilon !== chosen;
    if (document.querySelector(".map")) featscapeMaps.show(chosen);
  }

  function writeAddress() {
    const address = new URL(location);
    if (chosen === epsilons[0]) address.searchParams.delete("epsilon");
    else address.searchParams.set("epsilon", chosen);
    if (address.hash.startsWith(EPSILON_IN_HASH)) address.hash = "";
    if (address.href !== location.href) history.replaceState(null, "", address);
  }

  // Shows the epsilon that the address names. A step back within the page keeps the one on show.
  function followAddress() {
    const inHash = epsilons.find((epsilon) => location.hash === EPSILON_IN_HASH + epsilon);
    const inQuery = epsilons.find((epsilon) => epsilon === new URLSearchParams(location.search).get("epsilon"));
    const wanted = inHash ?? chosen ?? inQuery ?? epsilons[0];
    if (wanted !== chosen) show(wanted);
    writeAddress();
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      show(button.value);
      writeAddress();
    });
  }
  addEventListener("popstate", followAddress);
  followAddress();
})();
