// Keyboard shortcuts. Everything that they do can also be reached with Tab.

import { MENU, PRICE_FORMATS, THEMES } from "./frame.js";
import { menuHref, prefer, preferences } from "./state.js";

function cycle(name, values) {
  prefer({ [name]: values[(values.indexOf(preferences[name]) + 1) % values.length] });
}

function moveFocus(by) {
  const links = [...document.querySelectorAll("main tbody a:not([target])")];
  links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
}

const ACTIONS = {
  "/": () => document.querySelector("input[type=search], textarea")?.focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  p: () => cycle("prices", PRICE_FORMATS),
  t: () => cycle("theme", THEMES),
  ...Object.fromEntries(Object.keys(MENU).map((page, place) => [place + 1, () => (location.hash = menuHref(page))])),
};

export function onKey(event) {
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(ACTIONS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    ACTIONS[event.key]();
  }
}
