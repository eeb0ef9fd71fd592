//! From an import to its file.

use crate::change::Side;
use crate::change::path::{ancestors, folder, join};
use crate::facts::Sources;

pub fn resolve(sources: &Sources<'_>, side: Side, from: &str, module: &str) -> Option<String> {
    let relative = module.trim_start_matches('.').replace('.', "/");
    let under = |root: &str| {
        sources.first_file(side, [format!("{}.py", join(root, &relative)), join(&join(root, &relative), "__init__.py")])
    };
    if module.starts_with('.') {
        return under(ancestors(from).nth(module.len() - module.trim_start_matches('.').len() - 1)?);
    }
    let is_root =
        |root: &&str| root.is_empty() || *root == folder(from) || !sources.is_file(side, &join(root, "__init__.py"));
    let roots =
        ancestors(from).filter(is_root).flat_map(|root| [root.to_owned(), join(root, "src"), join(root, "lib")]);
    let found = roots
        .filter(|root| sources.entry(side, root).is_some())
        .find_map(|root| under(&root))
        .filter(|path| path != from);
    found.or_else(|| sources.changed_file_ending(side, &format!("{relative}.py")).filter(|_| relative.contains('/')))
}
