//! Follows a shell script through task runners and other scripts, down to the programs that it starts.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::call::assignment;
use super::{Call, Variables, Versions, make, nox, tox};
use crate::change::path::join;
use crate::evidence::runner::diagnosis::pattern;
use crate::evidence::trees::layout::Layout;
use crate::facts::settings::shell;

/// Tasks may call each other in a circle.
const MAX_DEPTH: usize = 5;
const MAX_COMMANDS: usize = 500;
pub const MAX_WORD_BYTES: usize = 4096;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})"));

pub struct Reader<'a, 'r> {
    pub layout: &'a Layout<'r>,
    pub versions: &'a Versions,
}

#[derive(Default)]
struct Found {
    calls: Vec<Call>,
    commands_read: usize,
}

impl Reader<'_, '_> {
    pub fn calls(&self, script: &str, folder: &str, env: &Variables) -> Vec<Call> {
        let mut found = Found::default();
        self.follow(script, &Call { folder: folder.to_owned(), env: env.clone(), words: Vec::new() }, 0, &mut found);
        found.calls
    }

    fn follow(&self, script: &str, caller: &Call, depth: usize, found: &mut Found) {
        let (mut folder, mut env) = (caller.folder.clone(), caller.env.clone());
        for command in shell::commands(script, true, true) {
            found.commands_read += 1;
            if found.commands_read > MAX_COMMANDS {
                return;
            }
            let words: Vec<String> = command.words.iter().map(|word| filled(word, &env)).collect();
            let call = Call::new(&words, &folder, &env);
            if let Some([to]) = call.after(&["cd"]) {
                folder = join(&folder, to);
            } else if let Some(assignments) = call.after(&["export"]) {
                let pairs = assignments.iter().filter_map(|word| assignment(word));
                env.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
            } else if let Some(scripts) = self.scripts_behind(&call).filter(|_| depth < MAX_DEPTH) {
                scripts.iter().for_each(|script| self.follow(script, &call, depth + 1, found));
            } else if !call.words.is_empty() {
                // `uv run` installs before it runs, and its options say what.
                let launcher = Call { words, ..call.clone() };
                found.calls.extend(launcher.after(&["uv", "run"]).is_some().then_some(launcher));
                found.calls.push(call);
            }
        }
    }

    /// What the call runs in turn, if it starts a task runner or one of the repository's shell scripts.
    fn scripts_behind(&self, call: &Call) -> Option<Vec<String>> {
        let read = |name: &str| self.layout.text(&join(&call.folder, name));
        let (program, arguments) = call.words.split_first()?;
        match program.as_str() {
            "make" => make::scripts(&["GNUmakefile", "Makefile", "makefile"].into_iter().find_map(read)?, arguments),
            "just" => make::scripts(&["justfile", "Justfile", ".justfile"].into_iter().find_map(read)?, arguments),
            "tox" => Some(vec![tox::script(&read, call, self.versions.python.as_deref())?]),
            "nox" => Some(vec![nox::script(&read("noxfile.py")?, call)?]),
            "sh" | "bash" => Some(vec![read(arguments.iter().find(|word| !word.starts_with('-'))?)?]),
            // The wrappers of Maven and Gradle stand for those tools.
            path if path.ends_with("/mvnw") || path.ends_with("/gradlew") => None,
            path if path.contains('/') => read(path).filter(|text| is_shell_script(text)).map(|text| vec![text]),
            _ => None,
        }
    }
}

fn is_shell_script(text: &str) -> bool {
    let first = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    first.split_whitespace().any(|word| word.ends_with("sh"))
}

fn filled(word: &str, env: &Variables) -> String {
    let value = |found: &Captures<'_>| {
        let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        let default = found.get(3).map(|it| it.as_str());
        env.get(name).map(String::as_str).or(default).unwrap_or(&found[0]).to_owned()
    };
    let filled = VARIABLE.replace_all(word, value);
    if filled.len() > MAX_WORD_BYTES { "$VALUE".to_owned() } else { filled.into_owned() }
}
