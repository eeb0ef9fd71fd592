// Opens a report in headless Chromium, uses it by keyboard, and prints what it saw.
const { execSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const axe = require("axe-core");

async function main(file) {
  const executablePath = execSync("command -v chromium").toString().trim();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  const seen = { requests: 0, backgrounds: [], violations: [] };
  page.on("request", () => seen.requests++);
  await page.goto(pathToFileURL(file).href);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    seen.backgrounds.push(await background());
    const { violations } = await page.evaluate(() => window.axe.run());
    seen.violations.push(...violations.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html}`));
  }

  const tabTo = async (selector) => {
    for (let presses = 0; presses < 200; presses++) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((it) => document.activeElement.matches(it), selector)) return;
    }
    throw new Error(`the keyboard never reaches ${selector}`);
  };
  await tabTo("#invert");
  await page.keyboard.press("Space");
  seen.backgrounds.push(await background());
  await tabTo(".block dd a");
  await page.keyboard.press("Enter");
  seen.linkTarget = await page.locator(":target").innerText();
  await tabTo(".step summary");
  await page.keyboard.press("Enter");
  seen.command = await page.locator(".step[open] pre").innerText();

  const texts = (selector) => page.locator(selector).allTextContents();
  seen.production = await page.locator("#production").boundingBox();
  seen.tests = await page.locator("#tests").boundingBox();
  seen.remarks = await page.locator(".remark").evaluateAll((rows) =>
    rows.map((row) => `${row.closest(".sides > div")?.id} ${row.previousElementSibling.textContent} ${row.textContent}`),
  );
  seen.tables = await texts(".graph text");
  seen.edges = await page.locator(".graph .edge").count();
  seen.injected = await page.locator("script, img, [onerror]").count();
  seen.text = await page.locator("main").textContent();
  await page.setViewportSize({ width: 380, height: 800 });
  seen.narrowWidth = await page.evaluate(() => document.documentElement.scrollWidth);
  console.log(JSON.stringify(seen));
  await browser.close();
}

main(process.argv[2]);
