// The Words tab.

const queryForm = $("#query");
const finder = new Asker($("#words-answer"));

queryForm.onsubmit = (event) => {
  event.preventDefault();
  finder.ask("words", queryForm.text.value);
};

for (const sample of all(".sample")) {
  sample.onclick = () => {
    queryForm.text.value = sample.textContent;
    queryForm.requestSubmit();
  };
}
