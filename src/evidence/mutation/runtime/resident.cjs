// Keeps a runner loaded between trials. Each trial still loads the project's modules anew.
// The driver writes a request to descriptor 0, and reads "passed", "failed" or "unsure" back from it.
'use strict';

const { readSync, writeSync, writeFileSync } = require('fs');
const { createRequire } = require('module');
const { join, resolve, sep } = require('path');
const { pathToFileURL } = require('url');

/** @typedef {{ files: string[], pattern: string | null, names: string[], off: string }} Request */
/** @typedef {'passed' | 'failed' | 'unsure'} Answer */

const MOST_NAMES = 50;
const fromProject = createRequire(join(process.cwd(), 'package.json'));
const { exit } = process;
const settingFile = String(process.env.PATCHGATE_SETTING);

/** @returns {Request} */
function nextRequest() {
  const chunks = [];
  for (;;) {
    const chunk = Buffer.alloc(1 << 16);
    const length = readSync(0, chunk);
    if (length === 0) exit(0);
    chunks.push(chunk.subarray(0, length));
    if (chunk[length - 1] === 10) return JSON.parse(Buffer.concat(chunks).toString());
  }
}

/** @param {(request: Request) => Promise<Answer>} trial */
async function serve(trial) {
  for (;;) {
    writeSync(0, `${await trial(nextRequest()).catch(() => 'unsure')}\n`);
  }
}

/** @param {string[]} words */
async function jest(words) {
  const { buildArgv, runCLI } = fromProject('jest');
  const options = await buildArgv(words);
  await serve(async ({ files, pattern }) => {
    for (const file of files) {
      const chosen = { _: [file], runTestsByPath: true, ...(pattern && { testNamePattern: pattern }) };
      const { results } = await runCLI({ ...options, ...chosen, reporters: ['summary'] }, [process.cwd()]);
      if (!results.success) return 'failed';
    }
    return 'passed';
  });
}

/** @param {string[]} words */
async function vitest(words) {
  const { createVitest, parseCLI } = await import(pathToFileURL(fromProject.resolve('vitest/node')).href);
  Object.assign(process.env, { TEST: 'true', VITEST: 'true', NODE_ENV: process.env.NODE_ENV ?? 'test' });
  const runner = await createVitest('test', { ...parseCLI(['vitest', ...words]).options, watch: false, reporters: [{}] });
  await runner.init();
  const own = runner.config.testNamePattern;
  await serve(async ({ files, pattern }) => {
    runner.config.testNamePattern = runner.configOverride.testNamePattern = pattern ? new RegExp(pattern) : own;
    if (runner.config.isolate === false) return 'unsure';
    for (const file of files) {
      process.exitCode = 0;
      await runner.rerunFiles([file]);
      if (process.exitCode) return 'failed';
    }
    return 'passed';
  });
}

/** Takes over at the point where Mocha, fully configured, would load the test files. */
function mocha() {
  const main = Object.keys(require.cache).find((path) => path.endsWith(join('mocha', 'lib', 'mocha.js')));
  const Mocha = require(String(main));
  /** @this {{ options: { file?: string[] }, files: string[] }} */
  Mocha.prototype.loadFilesAsync = function () {
    const resident = new Set(Object.keys(require.cache));
    const always = (this.options.file ?? []).map((path) => resolve(path));
    /** @type {(files: string[], choice: object) => Promise<string | undefined>} The title of the first failure. */
    const run = (files, choice) => {
      for (const path of Object.keys(require.cache)) {
        if (!resident.has(path) && !path.includes(`${sep}node_modules${sep}`)) delete require.cache[path];
      }
      const instance = new Mocha({ ...this.options, ...choice, bail: true, reporter: function () {} });
      instance.files = this.files.filter((path) => [...files, ...always].includes(resolve(path)));
      return new Promise((done) => {
        /** @type {string | undefined} */
        let failure;
        const runner = instance.run(() => {
          runner.dispose();
          done(failure);
        });
        runner.on('fail', (/** @type {any} */ test) => (failure ??= test.type === 'test' ? test.fullTitle() : ''));
      });
    };
    /** @type {(titles: string[]) => object} */
    const only = (titles) => ({ grep: new RegExp(`^(${titles.map((it) => it.replace(/\W/g, '\\$&')).join('|')})$`) });
    const killers = new Set();
    return serve(async ({ files, names, off }) => {
      // Earlier killers that reach the mutant, then all that do. A survivor meets the whole files.
      const likely = names.filter((name) => killers.has(name));
      const rounds = [likely, names.length > MOST_NAMES ? [] : names.filter((name) => !killers.has(name))];
      let failure;
      for (const choice of [...rounds.filter((titles) => titles.length).map(only), {}]) {
        failure ??= await run(files, choice);
      }
      if (failure === undefined) return 'passed';
      killers.add(failure);
      // Mocha does not isolate its tests, so an earlier trial may have left the cause behind.
      writeFileSync(settingFile, off);
      return (await run(files, failure ? only([failure]) : {})) === undefined ? 'failed' : 'unsure';
    });
  };
}

if (require.main === module) {
  (process.argv[2] === 'jest' ? jest : vitest)(process.argv.slice(3)).catch(() => exit(1));
} else {
  mocha();
}
