// Yarn's Plug'n'Play has no `node_modules/.bin`. This fills a folder with the programs that Yarn would offer here.

const { mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { basename, dirname, join } = require('node:path');

const [resolutions, folder] = process.argv.slice(2);
const pnp = require(resolutions);

mkdirSync(folder, { recursive: true });
for (const place of [dirname(resolutions), process.cwd()]) {
  const { packageDependencies } = pnp.getPackageInformation(pnp.findPackageLocator(`${place}/`));
  for (const [name, reference] of packageDependencies) {
    try {
      const { packageLocation } = pnp.getPackageInformation(pnp.getLocator(name, reference));
      const { bin } = JSON.parse(readFileSync(join(packageLocation, 'package.json'), 'utf8'));
      for (const [program, path] of Object.entries(typeof bin === 'string' ? { [name]: bin } : (bin ?? {}))) {
        const quoted = `'${join(packageLocation, String(path)).replaceAll("'", "'\\''")}'`;
        writeFileSync(join(folder, basename(program)), `#!/bin/sh\nexec node ${quoted} "$@"\n`, { mode: 0o755 });
      }
    } catch {
      // An optional package, or one for another platform, is listed and not there.
    }
  }
}
