//! Whether the condition of a skip names only another platform, an old version or the user's privileges.

use crate::change::Side;
use crate::change::path::{ancestors, join};
use crate::checks::Context;
use crate::facts::eval::{Mute, truth};
use crate::facts::op::Placeholder;
use crate::facts::syntax::{Kind, Node};

const USUAL: &[&str] = &["linux", "posix", "unix", "x86", "amd64", "x64", "cpython", "cgo", "64"];
const UNUSUAL: &[&str] = &[
    "win",
    "win32",
    "windows",
    "nt",
    "cygwin",
    "msys",
    "darwin",
    "mac",
    "macos",
    "osx",
    "ios",
    "android",
    "freebsd",
    "openbsd",
    "netbsd",
    "bsd",
    "solaris",
    "illumos",
    "aix",
    "plan9",
    "fuchsia",
    "redox",
    "haiku",
    "hermit",
    "nto",
    "wasm",
    "wasm32",
    "wasi",
    "wasip1",
    "js",
    "emscripten",
    "pyodide",
    "pypy",
    "jython",
    "graalvm",
    "miri",
    "loom",
    "arm",
    "arm64",
    "aarch64",
    "s390x",
    "ppc64",
    "riscv64",
    "386",
    "32",
    "musl",
    "msvc",
    "webkit",
    "firefox",
    "safari",
    "deno",
    "bun",
    "apple",
];
const VERSIONS: &[&str] = &["version", "jre", "major", "minor", "semver"];

/// The skip does not apply on an up-to-date Linux machine.
pub fn is_for_another_platform(context: &Context<'_>, mute: &Mute) -> bool {
    holds_as_a_rule(&mute.condition, &|feature| is_real_feature(context, &mute.place.file.path, feature)) == Some(false)
}

fn holds_as_a_rule(condition: &Node, is_feature: &dyn Fn(&str) -> bool) -> Option<bool> {
    let (left, right) = (condition.child(0), condition.child(1));
    let words = words(condition);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let platform =
        if has(USUAL) && !(has(UNUSUAL) && has(&["32", "64"])) { Some(true) } else { has(UNUSUAL).then_some(false) };
    match (condition.kind, &*condition.text) {
        _ if truth(condition).is_some() => truth(condition),
        _ if is_about_privileges(condition, &words) => Some(false),
        (Kind::Unary, "!") => holds_as_a_rule(left, is_feature).map(|it| !it),
        (Kind::Binary, operator @ ("&&" | "||")) => {
            let (deciding, both) = (operator == "||", [left, right].map(|it| holds_as_a_rule(it, is_feature)));
            if both.contains(&Some(deciding)) { Some(deciding) } else { both[0].and(both[1]) }
        }
        (Kind::Binary, "==") if left.is_placeholder(Placeholder::BuildFlag("feature")) => {
            is_feature(&right.text).then_some(true)
        }
        (Kind::Binary, operator @ ("<" | "<=" | ">" | ">=")) if has(VERSIONS) && !is_far_off(condition) => {
            Some(operator.starts_with('>') != left.is_constant())
        }
        // One patch release, or one preview.
        (Kind::Binary, "==") if has(VERSIONS) && right.kind == Kind::List && right.children.len() > 2 => Some(false),
        (Kind::Binary, "!=" | "!==" | "not in") => platform.map(|it| !it),
        (Kind::Name, name) if name.starts_with("go1") => Some(true),
        _ => platform,
    }
}

/// It asks who the user is, and nothing else.
fn is_about_privileges(condition: &Node, words: &[String]) -> bool {
    let is_compound = condition.walk().any(|it| it.is(Kind::Binary, "&&") || it.is(Kind::Binary, "||"));
    let asks_for_id = words.iter().any(|it| matches!(it.as_str(), "getuid" | "geteuid" | "euid" | "superuser"));
    let asks_for_root = words.windows(2).any(|it| matches!(it[0].as_str(), "is" | "as") && it[1] == "root");
    !is_compound && (asks_for_id || asks_for_root || condition.children.iter().any(|it| it.is(Kind::Text, "root")))
}

/// A limit that no release has reached skips everywhere.
fn is_far_off(comparison: &Node) -> bool {
    let numbers: Vec<f64> = comparison.literals().filter_map(Node::as_number).collect();
    let is_python = comparison.names().any(|name| name == "version_info");
    numbers.iter().any(|&it| it > 50.0) || (is_python && numbers.as_slice() >= [3.0, 16.0].as_slice())
}

/// In lower case, split at punctuation and at capitals.
fn words(node: &Node) -> Vec<String> {
    let mut spaced = String::new();
    for text in node.walk().take(200).filter(|it| it.kind != Kind::Number).map(|it| &it.text) {
        let mut previous = ' ';
        for character in text.chars().take(100).chain([' ']) {
            spaced.extend((character.is_uppercase() && previous.is_lowercase()).then_some(' '));
            spaced.extend(character.to_lowercase());
            previous = character;
        }
    }
    spaced.replace("py py", "pypy").split(|it: char| !it.is_alphanumeric()).map(str::to_owned).collect()
}

/// A Cargo feature that is on by default, turns something on, or gates production code.
fn is_real_feature(context: &Context<'_>, path: &str, feature: &str) -> bool {
    let (tree, quoted) = (context.change.tree(Side::New), format!("\"{feature}\""));
    let Some((root, manifest)) = ancestors(path).find_map(|root| Some((root, tree.text(&join(root, "Cargo.toml"))?)))
    else {
        return false;
    };
    let is_declared_with_content = |line: &str| {
        line.strip_prefix(feature).is_some_and(|rest| rest.trim_start().starts_with('=') && !rest.contains("[]"))
    };
    let gates_production = |path: &str| {
        let Some(file) = context.comparison.facts(Side::New, path).filter(|file| !file.is_test_file) else {
            return false;
        };
        file.source.match_indices(&quoted).any(|(at, _)| !file.test_regions.iter().any(|region| region.contains(&at)))
    };
    let mut candidates =
        [join(root, "src/lib.rs")].into_iter().chain(context.change.files.iter().map(|file| file.path.clone()));
    manifest.contains(&quoted)
        || manifest.lines().any(is_declared_with_content)
        || candidates.any(|path| gates_production(&path))
}
