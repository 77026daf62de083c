const $ = (selector) => document.querySelector(selector);
const say = (text) => $("output").append(text + ";");
$("form").onsubmit = (e) => (e.preventDefault(), say($("input").value));
$("select").onchange = (e) => say(e.target.value);
$("#open").onclick = () => $("dialog").showModal();
$("[tabindex]").onclick = $("[tabindex]").ondblclick = (e) => say(e.type);
$("[type=file]").onchange = async (e) => say(await e.target.files[0].text());
history.replaceState(null, "", location.pathname + location.search);
