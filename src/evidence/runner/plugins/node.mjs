// A reporter for `node --test` that gives patchgate one line of JSON for each event.

import compared from './compared.cjs';

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} */
  const complaints = new Map();
  /** @type {string | undefined} */
  let outermostFile;
  for await (const { type, data } of events) {
    if (type === 'test:stderr') {
      complaints.set(data.file, ((complaints.get(data.file) ?? '') + data.message).slice(-8000));
    } else if (type === 'test:start') {
      titles[data.nesting] = data.name;
      if (data.nesting === 0) outermostFile = data.file;
    } else if (type === 'test:pass' || type === 'test:fail') {
      const error = data.details?.error;
      const failsItself = error !== undefined && error.failureType !== 'subtestsFailed';
      const excuse = data.skip ?? data.todo ?? false;
      if (data.details?.type === 'suite' && !failsItself) continue;
      const cause = error?.cause ?? error;
      const file = outermostFile ?? data.file ?? data.name;
      const isFile = data.nesting === 0 && /\.[cm]?[jt]sx?$/.test(data.name) && file.endsWith(data.name);
      const line = {
        event: excuse !== false ? 'skipped' : type === 'test:fail' ? 'failed' : 'passed',
        file,
        isFile,
        titles: [...titles.slice(0, data.nesting), data.name],
        line: data.file === file ? data.line : undefined,
        message: typeof excuse === 'string' ? excuse : cause === undefined ? '' : String(cause?.stack ?? cause),
        output: isFile ? complaints.get(file) : undefined,
        ...compared(cause),
      };
      yield `${JSON.stringify(line)}\n`;
    }
  }
  yield '{"event":"finished"}\n';
}
