// The one way in which these scripts add to the page. Text always goes in as text.

function addElement(parent, tag, className = "", text = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { className, textContent: text }),
  );
}

function addButton(parent, text, label, onClick) {
  const button = addElement(parent, "button", "", text);
  Object.assign(button, { type: "button", title: label, ariaLabel: label, onclick: onClick });
  return button;
}
