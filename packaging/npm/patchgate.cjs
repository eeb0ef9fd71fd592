#!/usr/bin/env node
// Starts the binary that npm installed for this platform.
'use strict';

const { spawn } = require('node:child_process');

const UNDECIDED = 2;
const platform = `patchgate-${process.platform}-${process.arch}`;

/** @param {string} why */
function fail(why) {
  console.error(`error: ${why}`);
  process.exit(UNDECIDED);
}

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${platform}/patchgate`);
  } catch {
    fail(`${platform} is not installed.\n  Install patchgate again without \`--omit=optional\`, or build it with cargo.`);
    return '';
  }
}

const gate = spawn(binary(), process.argv.slice(2), { stdio: 'inherit' });
// The gate removes its temporary trees when it is told to stop, so it is told, and awaited.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => gate.kill(signal));
}
gate.on('error', (error) => fail(`cannot start patchgate: ${error.message}`));
gate.on('exit', (code) => process.exit(code ?? UNDECIDED));
