// What all tabs share: asking the server, showing its answer, and changing tabs.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Gives the server's JSON. Any failure becomes { error }.
async function post(path, body) {
  try {
    return await (await fetch(path, { method: "POST", body })).json();
  } catch {
    return { error: "The playground does not answer. Start `paddle-course play` again." };
  }
}

// Sends one question at a time. Of those that come up meanwhile, only the last is sent.
class Asker {
  constructor(output, show = (answer) => showAnswer(output, answer)) {
    this.output = output;
    this.show = show;
  }

  async ask(path, body) {
    this.waiting = { path, body };
    this.output.ariaBusy = "true";
    if (this.running) return;
    this.running = true;
    while (this.waiting) {
      const question = this.waiting;
      this.waiting = null;
      this.cancelled = false;
      const answer = await post(question.path, question.body);
      if (!this.cancelled) this.show(answer);
    }
    this.running = false;
    this.output.ariaBusy = "false";
  }

  cancel() {
    this.waiting = null;
    this.cancelled = true;
    this.output.ariaBusy = "false";
  }
}

function showAnswer(output, { error, text, figures, about_model }) {
  if (error) return output.replaceChildren(element("p", { className: "error" }, error));
  output.replaceChildren(
    element("pre", {}, text),
    ...figures.map((src) => element("img", { src, alt: "a figure of the answer" })),
    element("p", { className: "about" }, about_model),
  );
}

function onFileChosen(input, use) {
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // or else the same file could not be chosen again
    if (file) use(file);
  };
}

// The address names the tab, so that a reload keeps it.
function showTab() {
  const tabs = all("[role=tab]");
  const chosen = tabs.find((tab) => `#${tab.value}` === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    $(`#${tab.value}-panel`).hidden = tab !== chosen;
  }
  $(`#${chosen.value}-panel`).dispatchEvent(new Event("shown"));
}

for (const tab of all("[role=tab]")) tab.onclick = () => (location.hash = tab.value);
addEventListener("hashchange", showTab);
addEventListener("DOMContentLoaded", showTab);
