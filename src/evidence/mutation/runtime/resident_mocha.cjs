// Mocha as a resident runner. It takes over at the point where Mocha, fully configured, would load the test files.
// A kill is first sought among tests that stay loaded. A survivor meets whole files, loaded anew.
'use strict';

const { writeFileSync } = require('fs');
const { resolve, sep } = require('path');
const { serve } = require('./resident.cjs');

/** @typedef {{ active: number, limit: number, hits: number, wasActive?: boolean }} Switches */
/** @typedef {{ instance: any, switches: Switches[] }} Loaded */

const MOST_NAMES = 50;
const HIT_FACTOR = 100;
const SPARE_HITS = 100000;
const settingFile = String(process.env.PATCHGATE_SETTING);
const Mocha = require(String(Object.keys(require.cache).find((it) => /mocha.lib.mocha\.c?js$/.test(it))));

/** @type {Map<string, number>} The most passes through switches that each test has made without a mutant. */
const usualHits = new Map();

/**
 * Runs the tests with these titles, or all of them, and gives the title of the first failure.
 * @param {Loaded} loaded
 * @param {string[] | null} titles
 * @param {string} setting The mutant's number and its limit of hits.
 * @param {boolean} isOff
 * @returns {Promise<string | undefined>}
 */
function run({ instance, switches }, titles, setting, isOff) {
  const [active, limit] = setting.split(' ').map(Number);
  writeFileSync(settingFile, setting);
  globalThis.__patchgateWatch = (/** @type {Switches} */ state) => switches.push(state);
  /** @param {number} most */
  const reset = (most) => switches.forEach((it) => Object.assign(it, { active, limit: most, hits: 0 }));
  switches.forEach((it) => (it.wasActive = false));
  reset(limit);
  if (titles) instance.grep(new RegExp(`^(${titles.map((it) => it.replace(/\W/g, '\\$&')).join('|')})$`));
  return new Promise((done) => {
    /** @type {string | undefined} */
    let failure;
    const runner = instance.run(() => {
      runner.dispose();
      done(failure);
    });
    runner.on('test', (/** @type {any} */ test) => {
      const usual = isOff ? undefined : usualHits.get(test.fullTitle());
      reset(Math.min(limit, (usual ?? Infinity) * HIT_FACTOR + SPARE_HITS));
    });
    runner.on('test end', (/** @type {any} */ test) => {
      const title = test.fullTitle();
      if (isOff) usualHits.set(title, Math.max(usualHits.get(title) ?? 0, ...switches.map((it) => it.hits)));
      reset(limit);
    });
    runner.on('fail', (/** @type {any} */ test) => (failure ??= test.type === 'test' ? test.fullTitle() : ''));
  });
}

/** @this {{ options: { file?: string[], invert?: boolean }, files: string[] }} */
Mocha.prototype.loadFilesAsync = function () {
  const resident = new Set(Object.keys(require.cache));
  const always = (this.options.file ?? []).map((path) => resolve(path));
  /** @type {(files: string[], setting: string) => Loaded} */
  const load = (files, setting) => {
    for (const path of Object.keys(require.cache)) {
      if (!resident.has(path) && !path.includes(`${sep}node_modules${sep}`)) delete require.cache[path];
    }
    const instance = new Mocha({ ...this.options, bail: true, reporter: function () {} });
    instance.files = this.files.filter((path) => [...files, ...always].includes(resolve(path)));
    /** @type {Switches[]} */
    const switches = [];
    globalThis.__patchgateWatch = (/** @type {Switches} */ state) => switches.push(state);
    writeFileSync(settingFile, setting);
    instance.loadFiles();
    instance.lazyLoadFiles(true).cleanReferencesAfterRun(false);
    return { instance, switches };
  };
  /** @type {Map<string, Loaded>} */
  const kept = new Map();
  const killers = new Set();

  /** @type {(request: import('./resident.cjs').Request) => Promise<boolean>} */
  const killsQuickly = async ({ files, names, on, off }) => {
    const key = files.join('\n');
    const loaded = kept.get(key) ?? load(files, off);
    kept.clear();
    const others = names.filter((name) => !killers.has(name)).slice(0, MOST_NAMES);
    let failure;
    for (const titles of [names.filter((name) => killers.has(name)), others].filter((it) => it.length)) {
      failure ??= await run(loaded, titles, on, false);
    }
    // Mocha does not isolate its tests, so an earlier trial may have left the cause behind.
    if (failure === '' || (failure && (await run(loaded, [failure], off, true)) !== undefined)) return false;
    kept.set(key, loaded);
    return failure !== undefined && Boolean(killers.add(failure));
  };

  return serve(async (request) => {
    const { files, names, on, off } = request;
    if (names.length && !this.options.invert && (await killsQuickly(request))) return 'failed';
    const failure = await run(load(files, on), null, on, on === off);
    if (failure === undefined) return 'passed';
    killers.add(failure);
    return (await run(load(files, off), failure ? [failure] : null, off, true)) === undefined ? 'failed' : 'unsure';
  });
};
