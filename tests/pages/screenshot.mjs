// Remakes docs/images/playground.png from a running server with Python: node screenshot.mjs [URL]

import { fileURLToPath } from "node:url";

import { launch } from "./chromium.mjs";

const PROGRAM = `from math import isqrt


def primes_below(limit):
    """The sieve of Eratosthenes."""
    is_prime = [False] * 2 + [True] * (limit - 2)
    for n in range(2, isqrt(limit) + 1):
        if is_prime[n]:
            for multiple in range(n * n, limit, n):
                is_prime[multiple] = False
    return sum(is_prime)


# Type a number in the console, or nothing to stop.
while answer := input("Primes below: "):
    print(f"{primes_below(int(answer)):,}")`;

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1100, height: 590 }, colorScheme: "dark" });
await page.goto(process.argv[2] ?? "http://127.0.0.1:2358");
await page.selectOption("#language", "python");
await page.fill("#source", PROGRAM);
await page.keyboard.press("Control+Enter");
for (const [limit, primes] of [["1000", "168"], ["1000000", "78,498"], ["5000000", "348,513"]]) {
  await page.locator("#line:focus").pressSequentially(`${limit}\n`, { delay: 60 });
  await page.locator("#output", { hasText: primes }).waitFor();
}
await page.waitForTimeout(500);
await page.screenshot({ path: fileURLToPath(new URL("../../docs/images/playground.png", import.meta.url)) });
await browser.close();
