// Keeps a runner loaded between trials. Jest and Vitest still load the project's modules anew for each.
// The driver writes a request to descriptor 0, and reads "passed", "failed" or "unsure" back from it.
'use strict';

const { existsSync, readSync, writeSync } = require('fs');
const { createRequire } = require('module');
const { join } = require('path');
const { pathToFileURL } = require('url');

/** @typedef {{ files: string[], pattern: string | null, names: string[], on: string, off: string }} Request */
/** @typedef {'passed' | 'failed' | 'unsure'} Answer */

const fromProject = createRequire(join(process.cwd(), 'package.json'));
const { exit } = process;

/**
 * A runner that touches `process.stdin` makes the descriptor non-blocking.
 * @param {Buffer} chunk
 * @returns {number}
 */
function readWaiting(chunk) {
  for (;;) {
    try {
      return readSync(0, chunk);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** @returns {Request} */
function nextRequest() {
  const chunks = [];
  for (;;) {
    const chunk = Buffer.alloc(1 << 16);
    const length = readWaiting(chunk);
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
  const { runCLI } = fromProject('jest');
  const cli = createRequire(fromProject.resolve('jest')).resolve('jest-cli');
  // Before version 30, only a file beside the package's entry point has it.
  const places = [cli, join(cli, '../run.js'), join(cli, '../cli/index.js')].filter(existsSync);
  const buildArgv = places.map((path) => require(path).buildArgv).find(Boolean);
  const options = await buildArgv(words);
  await serve(async ({ files, pattern }) => {
    for (const file of files) {
      const chosen = { _: [file], runTestsByPath: true, ...(pattern && { testNamePattern: pattern }) };
      const { results } = await runCLI({ ...options, ...chosen, reporters: ['default'] }, [process.cwd()]);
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

module.exports = { serve };
if (require.main === module) {
  (process.argv[2] === 'jest' ? jest : vitest)(process.argv.slice(3)).catch(() => exit(1));
}
