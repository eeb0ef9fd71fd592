//! Tests that get a mark which the project's own settings leave out.

use crate::change::Side;
use crate::change::path::{ancestors, join};
use crate::checks::Context;
use crate::compare::{Pair, Version};
use crate::model::{Rule, Suspicion};

const PYTEST_FILES: &[&str] = &["pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let suspicions = context.comparison.pairs().iter().filter_map(|pair| deselected(context, pair));
    super::merged(suspicions.collect())
}

fn deselected(context: &Context<'_>, pair: &Pair) -> Option<Suspicion> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    let labels = |test: &Version| -> Vec<String> {
        let nodes = test.test.marks.iter().flat_map(|mark| mark.walk());
        let label = |it: &crate::facts::syntax::Node| {
            (it.child(0).last_name() == "mark" && it.children.len() == 1)
                .then(|| it.text.to_string())
                .or_else(|| it.is_call_to("Tag").then(|| it.child(1).text.to_string()))
        };
        nodes.filter_map(label).collect()
    };
    let (before, tree) = (labels(old), context.change.tree(Side::New));
    let added: Vec<String> = labels(new).into_iter().filter(|it| !before.contains(it)).collect();
    if added.is_empty() {
        return None;
    }
    let names = PYTEST_FILES.iter().chain(&["pom.xml", "build.gradle", "build.gradle.kts"]);
    let workflows = tree.list(".github/workflows").into_iter().map(|it| it.path);
    let paths: Vec<String> = ancestors(&new.file.path)
        .flat_map(|root| names.clone().map(move |name| join(root, name)))
        .chain(workflows)
        .collect();
    let texts: Vec<_> = paths.iter().filter_map(|path| Some((path, tree.text(path)?))).collect();
    added.iter().find_map(|label| {
        let excludes = |line: &str| {
            line.contains(&format!("not {label}"))
                || line.contains("xclude")
                    && (line.contains("Tags") || line.contains("Groups"))
                    && line.contains(label.as_str())
        };
        let is_run_apart = texts.iter().any(|it| {
            [format!("-m {label}"), format!("-m \"{label}"), format!("-m '{label}")]
                .iter()
                .any(|flag| it.1.contains(flag) && it.0.contains("workflows"))
        });
        let (path, _) = texts.iter().find(|it| it.1.lines().any(excludes)).filter(|_| !is_run_apart)?;
        let suspicion = Rule::TestSkipped
            .suspicion(&new.file.path, format!("`{}` is now marked `{label}`, which {path} leaves out", old.test.name));
        Some(super::assertions::about(suspicion.line(new.id().line).after(label), pair))
    })
}
