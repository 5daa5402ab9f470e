// Asks before an action. The request carries what the page showed when the dialog opened, whatever has changed behind it since.

const element = (id) => document.getElementById(id);
const dialog = element("confirm");
const form = dialog.querySelector("form");
let asked;
let toastTimer;

element("content").addEventListener("click", (event) => {
  const button = event.target.closest("button[data-action]");
  if (!button) return;
  asked = { ...button.dataset };
  form.reset();
  element("question").textContent = asked.question;
  element("consequence").textContent = asked.consequence;
  element("reason-field").hidden = asked.reason !== "true";
  element("refusal").hidden = true;
  Object.assign(element("confirmed"), {
    textContent: asked.action === "cancel" ? "Cancel the rollout" : button.textContent,
    className: button.className || "primary",
    disabled: false,
  });
  dialog.showModal();
});

element("close").addEventListener("click", () => dialog.close());

async function send() {
  const body = new URLSearchParams({ action: asked.action, seen: asked.seen, to: asked.to, reason: form.elements.reason.value });
  try {
    const response = await fetch(location.pathname + location.search, { method: "POST", body });
    return { ok: response.ok, outOfDate: response.status === 409, text: await response.text() };
  } catch {
    return { text: "kubectl dc dashboard does not answer, so it is not known whether this was done" };
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  element("confirmed").disabled = true;
  const answer = await send();
  if (!answer.ok) {
    Object.assign(element("refusal"), { textContent: answer.text, hidden: false });
    element("confirmed").disabled = Boolean(answer.outOfDate);
    element("close").focus();
    return;
  }
  dialog.close();
  element("toast").textContent = answer.text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element("toast").textContent = ""), 6000);
});
