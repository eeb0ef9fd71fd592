//! From a class's name to its file.

use crate::change::Side;
use crate::change::path::{folder, join};
use crate::facts::Sources;

/// A simple name is looked for in the file's own package.
pub fn resolve(sources: &Sources<'_>, side: Side, from: &str, class: &str) -> Option<String> {
    let (root, package) =
        folder(from).split_once("/java/").map_or((folder(from).trim_end_matches("/java"), ""), |it| it);
    let outer: Vec<&str> = class.split_inclusive('.').collect();
    let length = outer.iter().position(|part| part.starts_with(char::is_uppercase))? + 1;
    let relative = outer[..length].concat().trim_end_matches('.').replace('.', "/");
    let relative = format!("{}.java", if length == 1 { join(package, &relative) } else { relative });
    let sets = ["test", "main", "testFixtures"].map(|set| join(folder(root), &format!("{set}/java/{relative}")));
    let candidates = [join(root, &format!("java/{relative}")), join(root, &relative)].into_iter().chain(sets);
    sources.first_file(side, candidates).or_else(|| sources.changed_file_ending(side, &relative))
}
