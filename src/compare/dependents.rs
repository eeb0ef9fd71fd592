//! Unchanged tests that use something, found by a bounded search near it.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::change::Side;
use crate::change::path::{ancestors, extension, stem};
use crate::facts::{FileFacts, Language, Sources};

const MAX_FOLDERS: usize = 150;
const MAX_FILES_READ: usize = 250;
const MAX_FOUND: usize = 5;
const IGNORED: &[&str] = &["node_modules", "vendor", "target", "dist", "build", "testdata", "docs"];

/// Files with tests whose text holds one of `words`, nearest to `path` first.
pub fn tests_mentioning(sources: &Sources<'_>, side: Side, path: &str, words: &[&str]) -> Vec<Rc<FileFacts>> {
    nearest_tests(sources, side, path, words, MAX_FOUND)
}

pub(super) fn nearest_tests(
    sources: &Sources<'_>,
    side: Side,
    path: &str,
    words: &[&str],
    most: usize,
) -> Vec<Rc<FileFacts>> {
    let language = Language::of(path).filter(|_| extension(path) != "js" || !path.contains("config"));
    let (mut candidates, mut seen) = (Vec::new(), Vec::<String>::new());
    let mirrored = path.replace("src/main/", "src/test/");
    for start in ancestors(&mirrored).take(if language == Some(Language::Go) { 1 } else { usize::MAX }) {
        let mut pending = VecDeque::from([start.to_owned()]);
        while let Some(folder) = pending.pop_front().filter(|_| seen.len() < MAX_FOLDERS) {
            for entry in sources.list(side, &folder).iter() {
                let name = crate::change::path::file_name(&entry.path);
                if entry.is_folder && !seen.contains(&entry.path) && !name.starts_with('.') && !IGNORED.contains(&name)
                {
                    if sources.is_test_file(&format!("{}/a.py", entry.path)) {
                        pending.push_front(entry.path.clone())
                    } else {
                        pending.push_back(entry.path.clone())
                    }
                } else if !entry.is_folder
                    && Language::of(name).is_some_and(|it| language.is_none_or(|own| own == it))
                    && sources.is_test_file(&entry.path)
                {
                    candidates.push(entry.clone());
                }
            }
            seen.push(folder);
        }
    }
    let subject = stem(path).to_lowercase();
    candidates.sort_by_key(|entry| !stem(&entry.path).to_lowercase().contains(&subject));
    let tree = sources.change.tree(side);
    let mentioning = candidates
        .iter()
        .take(MAX_FILES_READ)
        .filter(|entry| tree.content_of(entry).text().is_some_and(|text| words.iter().any(|word| text.contains(word))));
    mentioning
        .take(3 * most)
        .filter_map(|entry| sources.facts(side, &entry.path))
        .filter(|file| !file.tests.is_empty())
        .take(most)
        .collect()
}
