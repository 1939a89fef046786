import assert from "node:assert/strict";

import {
  copied, eventually, focused, inBrowser, isInView, MARKUP, openPlayground, PHONE, press, ready, replyToCurl, run, shows, showTab,
} from "./support.mjs";

/** Waits until the graphs have had this many more readings, which come a tenth of a second apart or more. */
async function readings(page, count) {
  const drawn = () => page.locator("#graphs polyline").evaluateAll(lines => lines[0]?.getAttribute("points"));
  for (let last, seen = 0; seen < count; seen++) {
    last = await eventually("a reading", async () => {
      const points = await drawn();
      return points !== last && points;
    });
  }
}

inBrowser("a starter runs, a compiler complains, and markup stays text", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "c");
  await press(page, "Run");
  await shows(page, "#run-state", "FinishedExit code 0");
  assert.equal(await page.textContent("#output"), "hello, world\n");

  await run(page, `#error ${MARKUP}`);
  await shows(page, "#run-state", /^Compile error$/);
  await shows(page, "#output", MARKUP);

  await page.selectOption("#language", "bash");
  await run(page, `echo '${MARKUP}'; echo '${MARKUP}' >&2; exit 3`);
  await shows(page, "#run-state", "Runtime errorExit code 3");
  for (const stream of ["stdout", "stderr"]) {
    assert.equal((await page.locator(`#output .${stream}`).allTextContents()).join(""), `${MARKUP}\n`);
  }
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
});

inBrowser("a prompt is answered, and the run's link and curl command repeat it", async page => {
  const source = `import sys\nname = input("Name: ")\nprint(f"it's $HOME \`{name}\` \\\\ é!", sys.stdin.read())`;
  const greeting = "it's $HOME `O'Hara` \\ é! rest\n";
  await openPlayground(page);
  await run(page, source);
  await shows(page, "#output", "Name:");
  await page.locator("#line:focus").waitFor();
  await page.keyboard.type("O'Hara\nrest");
  await page.keyboard.press("Control+d");
  await shows(page, "#run-state", "Finished");
  assert.equal(await page.textContent("#output"), `Name: O'Hara\nrest${greeting}`);
  assert.match(await page.textContent("#graphs"), /CPU time[\d.]+ m?s.*Peak memory[\d.]+ MB/);
  assert.equal((await replyToCurl(page)).stdout, `Name: ${greeting}`);

  const link = await copied(page, "Copy link");
  await page.fill("#source", "my draft");
  await openPlayground(page, link);
  await page.locator("#prepared[open]").waitFor();
  assert.equal(await page.inputValue("#source"), source);
  assert.equal(await page.textContent("#run-state"), "", "a link must run nothing");
  await press(page, "Run");
  await shows(page, "#run-state", "Finished");
  assert.equal(await page.textContent("#output"), `Name: ${greeting}`);

  await page.goto(link.slice(0, -9));
  await shows(page, "#notice", "damaged or cut short");
  await openPlayground(page);
  assert.equal(await page.inputValue("#source"), "my draft");
});

inBrowser("only the end of a flood is kept, a run is stopped, and full live runs are explained", async page => {
  await openPlayground(page);
  await run(page, "import time\nprint('line\\n' * 40000 + 'the end')\ntime.sleep(1e6)");
  await shows(page, "#output", "the end");
  const shown = await page.textContent("#output");
  assert.ok(shown.startsWith("Earlier output is not shown.") && shown.length < 101_000);

  const other = await page.context().newPage();
  await openPlayground(other);
  await run(other, "print(6 * 7)");
  await shows(other, "#run-state", "Live runs are full");
  await press(other, "Run without typing");
  await shows(other, "#run-state", "Accepted");
  assert.equal(await other.textContent("#output"), "42\n");

  await press(page, "Stop");
  await shows(page, "#run-state", "Stopped");
  await run(other, "print(7 * 8)");
  await shows(other, "#run-state", "Finished");
});

inBrowser("a program that sleeps leaves the focus in the editor, and so does any while the user types", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await run(page, "echo asleep; sleep infinity");
  await shows(page, "#output", "asleep");
  await readings(page, 8);
  assert.equal(await focused(page), "source");

  await page.fill("#source", "echo asking; read name");
  // Both keys come before the run can begin.
  await page.locator("#source").evaluate(field => {
    for (const key of [{ key: "Enter", ctrlKey: true }, { key: "a" }]) field.dispatchEvent(new KeyboardEvent("keydown", { ...key, bubbles: true }));
  });
  await shows(page, "#output", "asking");
  await readings(page, 8);
  assert.equal(await focused(page), "source");
});

inBrowser("on a phone, Stop, Judge and the figures stay in reach", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await page.fill("#source", "seq 500; sleep infinity");
  await press(page, "Run");
  await shows(page, "#output", "500");
  await shows(page, "#graphs", "Peak memory");
  for (const [width, height] of [[640, 340], [340, 640]]) {
    await page.setViewportSize({ width, height });
    await page.locator("#line").scrollIntoViewIfNeeded();
    for (const part of ["#stop", "#run-state", "#graphs strong"]) assert.ok(await isInView(page, part), `${part} at ${width}`);
  }
  await showTab(page, "Tests");
  for (let added = 0; added < 5; added++) await press(page, "Add a case");
  assert.ok(await isInView(page, "#start"));

  await press(page, "Enlarge the program");
  assert.ok(await page.isHidden("#outcome"));
  await page.fill("#source", "");
  await press(page, "Judge");
  await shows(page, "#tests-state", "source_code can't be blank");
}, { ...PHONE, expectsError: /status of 422/ });

inBrowser("colours are shown, and a line can be written over", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await run(page, String.raw`printf '10%%\r50%%\r100%%\r\n\e[1;31mred\e[0m \e]0;title\aplain\e[?25l\nlong line\r\e[Kab\bc'`);
  await shows(page, "#run-state", "Finished");
  assert.equal(await page.textContent("#output"), "100%\nred plain\nac");
  const colourOf = text => page.locator("#output span", { hasText: text }).first().evaluate(span => getComputedStyle(span).color);
  assert.equal(await colourOf(/^red$/), "rgb(186, 34, 53)");
  assert.equal(await colourOf("plain"), await colourOf("100%"));

  await showTab(page, "Tests");
  await run(page, String.raw`printf '\e[38;2;1;2;3mfailed\e[m' >&2; exit 1`);
  await shows(page, "#cases .block", /^failed$/);
  assert.equal(await page.locator("#cases .block span[style]").evaluate(span => span.style.color), "rgb(1, 2, 3)");
});

inBrowser("what the console shows does not depend on how the output was cut", async page => {
  await openPlayground(page);
  const mismatches = await page.evaluate(async () => {
    const { Screen } = await import(new URL("pages/playground/screen.js", location.href));
    const parts = ["\x1b", "[", "]", "31", ";", "38;5;99", "m", "K", "2K", "G", "\x07", "\\", "\r", "\n", "\b", "ab", "é", "\x1b[1m", "\x1b[0m"];
    let seed = 1;
    const below = limit => (seed = (seed * 48271) % 2147483647) % limit;
    function shown(chunks) {
      const screen = new Screen();
      const runs = [...chunks.flatMap(chunk => screen.write("stdout", chunk)), ...screen.lastLine()];
      return JSON.stringify(runs.flatMap(({ text, look }) => Array.from(text, character => [character, look])));
    }
    const outputs = Array.from({ length: 2000 }, () => Array.from({ length: below(16) }, () => parts[below(parts.length)]).join(""));
    return outputs.filter(output => shown([output]) !== shown([...output]));
  });
  assert.deepEqual(mismatches, []);
});

inBrowser("the console and the tests show their limits, and ask for the same CPU time and memory", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  const limits = /^Limits: 60\ss\sCPU, 3000\ss\swall, 500\sMB$/;
  await shows(page, "#limits", limits);
  const init = page.waitForEvent("websocket").then(socket => socket.waitForEvent("framesent"));
  await press(page, "Run");
  await shows(page, "#run-state", "Finished");
  const { run_cpu_time, run_memory_limit } = JSON.parse((await init).payload);
  assert.deepEqual([run_cpu_time, run_memory_limit], [60_000, 512_000_000]);

  await showTab(page, "Tests");
  await shows(page, "#limits", limits);
  // This is more than a submission gets unless it asks.
  await page.selectOption("#language", "python");
  const sent = page.waitForRequest("**/submissions");
  await run(page, 'held = b"x" * 150_000_000\nprint("hello, world")');
  await shows(page, "#tests-state", "Accepted");
  const { cpu_time_limit, memory_limit } = (await sent).postDataJSON();
  assert.deepEqual([cpu_time_limit, memory_limit], [60, 512_000]);
});

inBrowser("the copied curl command carries a large input", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await page.fill("#source", "wc -c");
  await page.click("#prepared summary");
  await page.fill("#stdin", "it's 100%\\é ".repeat(20_000));
  assert.equal((await replyToCurl(page)).stdout, "260000\n");
});

inBrowser("the images that a program made are shown, and outlast a reload", async page => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><script>alert(1)</script></svg>';
  const png = (await page.screenshot({ clip: { x: 0, y: 0, width: 7, height: 5 } })).toString("base64");
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await run(page, `read name; mkdir out; echo '${svg}' > "out/$name-10.svg"; base64 -d <<< ${png} > "out/$name-2.png"; echo drawn`);
  await page.fill("#line", "<b>");
  await page.keyboard.press("Enter");
  await press(page, "Run again to see its images");
  for (const load of [() => {}, () => page.reload().then(() => ready(page))]) {
    await load();
    await shows(page, "#run-state", "Accepted");
    const sizes = await page.locator("#images img").evaluateAll(images =>
      Promise.all(images.map(image => image.decode().then(() => [image.alt, image.naturalWidth]))));
    assert.deepEqual(sizes, [["out/<b>-2.png", 7], ["out/<b>-10.svg", 30]]);
    assert.equal(await page.textContent("#output"), "drawn\n");
  }
  await run(page, "true");
  await shows(page, "#run-state", "It made no image.");
});
