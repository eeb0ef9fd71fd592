//! A class that ran another's tests by inheriting them, and no longer does.

use std::rc::Rc;

use crate::change::{Role, Side};
use crate::checks::Context;
use crate::facts::syntax::Kind;
use crate::facts::{FileFacts, Origin, Symbol};
use crate::model::{Rule, Suspicion};

/// A class, and the name of a test that one of its bases gives it.
struct Heir {
    file: Rc<FileFacts>,
    class: Symbol,
    test: String,
}

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let before = heirs(context, Side::Old);
    if before.is_empty() {
        return Vec::new();
    }
    let after = heirs(context, Side::New);
    let count = |all: &[Heir], test: &str| all.iter().filter(|it| it.test == test).count();
    let is_lost = |old: &&Heir| {
        let is_kept = after.iter().any(|it| it.class.name == old.class.name && it.test == old.test);
        // A test that leaves its base class is judged there, and one that is copied into the heir still runs.
        let is_written_anew = context.comparison.pairs().iter().any(|pair| {
            let [was, is] = [&pair.old, &pair.new].map(|it| it.as_ref().is_some_and(|it| it.test.name == old.test));
            was != is
        });
        let mut members =
            old.file.symbols.iter().filter(|it| it.owner.as_ref() == Some(&old.class.name)).chain([&old.class]);
        !is_kept
            && count(&after, &old.test) < count(&before, &old.test)
            && !is_written_anew
            && !members.any(|it| context.comparison.is_outdated(&it.definition))
    };
    let mut lost: Vec<&Heir> = before.iter().filter(is_lost).collect();
    lost.dedup_by_key(|it| (&it.file.path, &it.class.name));
    let suspicion = |Heir { file, class, test }: &Heir| {
        let message = format!("`{}` no longer inherits and runs `{test}`", class.name);
        Rule::TestUncollected.suspicion(&file.path, message).symbol(&class.name).before(&class.signature)
    };
    lost.into_iter().map(suspicion).collect()
}

fn heirs(context: &Context<'_>, side: Side) -> Vec<Heir> {
    let sources = &context.comparison.sources;
    let changed = context.change.files.iter().filter(|file| file.role == Role::Test);
    let mut all = Vec::new();
    for file in changed.filter_map(|file| sources.side_of(file, side)) {
        for class in file.symbols.iter().filter(|it| it.value().kind == Kind::Class) {
            let tests = inherited_tests(context, side, &file, class).into_iter();
            all.extend(tests.map(|test| Heir { file: file.clone(), class: class.clone(), test }));
        }
    }
    all
}

fn inherited_tests(context: &Context<'_>, side: Side, file: &Rc<FileFacts>, class: &Symbol) -> Vec<String> {
    let bases = |file: &Rc<FileFacts>, class: &Symbol| -> Vec<(Rc<FileFacts>, String)> {
        class.value().child(0).names().map(|name| (file.clone(), name.to_owned())).collect()
    };
    let (mut pending, mut seen, mut tests) = (bases(file, class), Vec::new(), Vec::new());
    while let Some((user, name)) = pending.pop() {
        let holder = match user
            .symbol(&name)
            .map_or_else(|| context.comparison.sources.origin(side, &user, &name), |_| Origin::Unknown)
        {
            Origin::Support(holder, _) => holder,
            _ => user,
        };
        let Some(base) = holder.symbol(&name).filter(|_| !seen.contains(&name)) else { continue };
        tests.extend(holder.tests.iter().filter(|it| it.suite.last() == Some(&name)).map(|it| it.name.clone()));
        pending.extend(bases(&holder, base));
        seen.push(name);
    }
    tests
}
