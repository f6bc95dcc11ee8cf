// Scores the one case that a scorecard's form describes.
function enableCase(form) {
  const MS_PER_DAY = 86400000;
  const card = JSON.parse(form.dataset.card);
  const fields = [...form.querySelectorAll("input, select")];
  const written = (number, options) => number.toLocaleString("en-US", options);
  const signed = (number) => written(number, { maximumSignificantDigits: 4, signDisplay: "exceptZero" });
  const effect = (points) => (card.multiplies ? `${signed(100 * Math.expm1(points))}%` : signed(points));

  // A field holds one of its options, a number, nothing, or something unreadable. Dates and times count in days.
  function valueOf(field) {
    if (field.tagName === "SELECT") return { option: field.selectedIndex };
    const typed = field.value.trim().toLowerCase();
    const option = [...(field.list?.options ?? [])].findIndex((listed) => listed.value.toLowerCase() === typed);
    if (option >= 0) return { option };
    const number = ["number", "text"].includes(field.type) ? Number(typed) : field.valueAsNumber / MS_PER_DAY;
    if (!typed) return { isUnreadable: field.validity.badInput };
    return Number.isNaN(number) ? { isUnreadable: true } : { number };
  }

  function factor(part, { option, number }) {
    if (option !== undefined) return part.options[option];
    if (number === undefined) return part.blank;
    const isNamed = part.among ? part.among.includes(number) : !part.excluded?.includes(number);
    if (!isNamed || number <= part.above || number > part.atMost) return 0;
    if (!part.slope) return 1;
    const { low, high, anchor, down } = part.slope;
    return (Math.min(Math.max(number, low), high) - anchor) * (down ? -1 : 1);
  }

  function answer(points) {
    if (card.doubling) {
      const chance = written(1 / (1 + 2 ** (-points / card.doubling)), { style: "percent", maximumFractionDigits: 1 });
      return `${written(points, { maximumFractionDigits: 1 })} points: a chance of ${chance} that ${card.subject}`;
    }
    const amount = card.multiplies ? Math.exp(points) : Math.max(points, card.least ?? -Infinity);
    const digits = Math.abs(amount) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
    return `The predicted ${card.subject} is ${written(amount, digits)}`;
  }

  function score() {
    const values = fields.map(valueOf);
    const own = fields.map(() => 0);
    let [total, together] = [0, 0];
    for (const { points, parts } of card.lines) {
      const given = parts.reduce((product, part) => product * factor(part, values[part.field]), points);
      if (parts.length === 1) own[parts[0].field] += given;
      if (parts.length > 1) together += given;
      total += given;
    }
    fields.forEach((field, place) => (field.parentNode.querySelector("small").textContent = effect(own[place])));
    const unreadable = fields.find((_, place) => values[place].isUnreadable);
    form.querySelector("output").textContent = unreadable
      ? `${unreadable.previousElementSibling.textContent} is no number, and none of its words`
      : answer(total) + (together ? `, with ${effect(together)} from lines on two columns` : "");
  }

  form.addEventListener("input", score);
  form.addEventListener("submit", (event) => event.preventDefault());
  score();
}

all("#case form").forEach(enableCase);
