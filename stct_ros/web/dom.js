export const getElement = (id) => document.getElementById(id);
export const isOverflowing = ({ scrollHeight, clientHeight }) => scrollHeight > clientHeight + 1;

/** Writes only a change, since a screen reader announces every write to a live region. */
export function setText(id, text) {
  const element = getElement(id);
  if (element.textContent !== text) element.textContent = text;
}

export function createElement(tagName, ...children) {
  const element = document.createElement(tagName);
  element.append(...children); // strings become text nodes, never markup
  return element;
}
