//! Tests that are unchanged but no longer run: crowded out, or put where the runner does not look.

use super::assertions::about;
use super::{merged, suspicion_at};
use crate::change::path::{ancestors, file_name, folder, join, stem};
use crate::change::{ChangedFile, Side};
use crate::checks::Context;
use crate::compare::{Pair, Version};
use crate::facts::eval::Place;
use crate::facts::syntax::{Kind, Node};
use crate::facts::{FileFacts, Language, Target};
use crate::model::{Rule, Suspicion};

pub fn check(context: &Context<'_>) -> Vec<Suspicion> {
    let mut found = Vec::new();
    let pairs = context.comparison.pairs();
    let suspicions = pairs.iter().flat_map(|pair| [focused(context, pair), moved_away(context, pair)]).flatten();
    found.extend(merged(suspicions.collect()));
    found.extend(context.change.files.iter().flat_map(|file| dropped_modules(context, file)));
    found
}

fn focused(context: &Context<'_>, pair: &Pair) -> Option<Suspicion> {
    let may_focus = |test: &&Version| !test.test.marks.is_empty();
    let focus_of =
        |test: &Option<Version>| test.as_ref().filter(may_focus)?.behaviour(context.comparison).focus.clone();
    let place = focus_of(&pair.new).filter(|_| focus_of(&pair.old).is_none())?;
    let message = format!("a focus mark on `{}` keeps the other tests from running", pair.any().test.name);
    Some(suspicion_at(Rule::TestFocused, &place, message).symbol(&pair.any().test.name).after(place.excerpt()))
}

fn moved_away(context: &Context<'_>, pair: &Pair) -> Option<Suspicion> {
    let (old, new) = (pair.old.as_ref()?, pair.new.as_ref()?);
    // A base class needs no test's name, as long as the class that inherits from it has one.
    let is_inherited = old.file.path != new.file.path && old.inherited(context.comparison).is_some();
    let why = why_not_collected(context, Side::New, &new.file)
        .filter(|_| !is_inherited)
        .filter(|_| why_not_collected(context, Side::Old, &old.file).is_none());
    let why =
        why.or_else(|| changed_engine(context, &old.file, &new.file)).or_else(|| lost_its_mark(context, old, new))?;
    let place = Place { file: new.file.clone(), span: 0..0 };
    let suspicion = suspicion_at(
        Rule::TestUncollected,
        &place,
        format!("`{}` is now where its runner does not look: {why}", old.test.name),
    );
    Some(about(suspicion.before(&old.file.path).after(&new.file.path), pair))
}

/// By each runner's defaults.
fn why_not_collected(context: &Context<'_>, side: Side, file: &FileFacts) -> Option<&'static str> {
    let (name, stem) = (file_name(&file.path), stem(&file.path));
    let is_in = |is_ignored: &dyn Fn(&str) -> bool| {
        folder(&file.path).split('/').any(|part| part.starts_with('.') || is_ignored(part))
    };
    let (is_ignored, is_misnamed) = match file.language {
        Language::Python => (
            is_in(&|it| matches!(it, "build" | "dist" | "venv" | "node_modules")),
            !(stem.starts_with("test") || stem.ends_with("_test")),
        ),
        Language::JavaScript => {
            let has_mark = name.contains(".test.")
                || name.contains(".spec.")
                || name.contains(".cy.")
                || file.path.contains("__tests__/")
                || file.path.contains("_tests__/") && context.change.tree(Side::Old).has(folder(&file.path));
            let is_in_test_folder =
                matches!(file_name(folder(&file.path)), "test" | "spec") && name.matches('.').count() == 1;
            let is_ava = file.imports.iter().any(|import| import.module == "ava");
            let is_ava_helper = is_ava
                && file
                    .path
                    .split('/')
                    .any(|it| it.starts_with('_') && it != "__tests__" || matches!(it, "helpers" | "fixtures"));
            let is_ava_test =
                is_ava && (file.path.contains("test/") || file.path.contains("tests/") || stem.starts_with("test"));
            (
                is_in(&|it| matches!(it, "node_modules" | "dist")),
                is_ava_helper || !has_mark && !is_in_test_folder && !is_ava_test,
            )
        }
        Language::Go => {
            (is_in(&|it| it.starts_with('_') || matches!(it, "testdata" | "vendor")), name.starts_with(['_', '.']))
        }
        Language::Java => {
            let has_maven =
                ancestors(&file.path).any(|root| context.comparison.sources.is_file(side, &join(root, "pom.xml")));
            let is_named_well =
                stem.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|it| stem.ends_with(it));
            (false, has_maven && !is_named_well && !file.source.contains("abstract class"))
        }
        // Its runners find a suite by its type, in any file.
        Language::Scala => (false, false),
        Language::Rust => {
            return (!is_declared(context, side, &file.path)).then_some("no `mod` line declares its file");
        }
    };
    [(is_ignored, "the runner ignores that folder"), (is_misnamed, "the file's name is not that of a test")]
        .into_iter()
        .find_map(|(holds, why)| holds.then_some(why))
}

fn is_declared(context: &Context<'_>, side: Side, path: &str) -> bool {
    let (own, parent) =
        if stem(path) == "mod" { (file_name(folder(path)), folder(folder(path))) } else { (stem(path), folder(path)) };
    let sources = &context.comparison.sources;
    let is_root = matches!(own, "lib" | "main")
        || (sources.is_file(side, &join(folder(parent), "Cargo.toml"))
            && file_name(parent) != "src"
            && stem(path) != "mod")
        || file_name(parent) == "bin";
    let siblings = sources.list(side, parent);
    let holders = ["mod.rs", "lib.rs", "main.rs"]
        .map(|it| join(parent, it))
        .into_iter()
        .chain([format!("{parent}.rs"), join(folder(parent), "Cargo.toml")]);
    let others = siblings
        .iter()
        .chain(sources.list(side, folder(parent)).iter())
        .map(|it| it.path.clone())
        .filter(|it| it.ends_with(".rs"))
        .take(100)
        .collect::<Vec<_>>();
    let declares = |text: std::rc::Rc<str>| {
        text.lines().any(|line| {
            !line.trim_start().starts_with("//")
                && (line.contains(&format!("mod {own};"))
                    || line.contains(&format!("{own}.rs\""))
                    || line.contains("automod"))
        })
    };
    is_root || holders.chain(others).filter_map(|holder| context.change.tree(side).text(&holder)).any(declares)
}

/// JUnit 5's engine does not run JUnit 4's tests, unless the build adds the one that does.
fn changed_engine(context: &Context<'_>, old: &FileFacts, new: &FileFacts) -> Option<&'static str> {
    let module = |file: &FileFacts| file.import("Test").map(|import| import.module.clone());
    let is_downgraded = module(old)?.contains("jupiter") && module(new)? == "org.junit.Test";
    let builds =
        ancestors(&new.path).flat_map(|root| ["pom.xml", "build.gradle", "build.gradle.kts"].map(|it| join(root, it)));
    let has_engine = || {
        builds
            .filter_map(|path| context.change.tree(Side::New).text(&path))
            .any(|text| text.contains("vintage") || !text.contains("jupiter"))
    };
    (is_downgraded && !has_engine()).then_some("it is marked for JUnit 4, and the build runs JUnit 5")
}

/// A method without a mark is taken for a test of JUnit 3, which one that had a mark is not.
fn lost_its_mark(context: &Context<'_>, old: &Version, new: &Version) -> Option<&'static str> {
    let vocabulary = context.comparison.sources.vocabulary(new.file.language);
    let is_marked = |it: &Version| {
        it.test
            .marks
            .iter()
            .any(|mark| vocabulary.tests.contains(mark.last_name()) || mark.last_name().ends_with("Test"))
    };
    let is_java = new.file.language == Language::Java && new.test.name.starts_with("test");
    (is_java && is_marked(old) && !is_marked(new) && !new.file.source.contains("TestCase"))
        .then_some("it is no longer marked as a test")
}

/// `mod name;` lines that are gone, or newly conditional, while the file with the tests stays.
fn dropped_modules(context: &Context<'_>, file: &ChangedFile) -> Vec<Suspicion> {
    let sources = &context.comparison.sources;
    let is_edited = file.path.ends_with(".rs") && file.old_text().contains("mod ") && file.old != file.new;
    let Some((old, new)) =
        is_edited.then(|| sources.side_of(file, Side::Old).zip(sources.side_of(file, Side::New))).flatten()
    else {
        return Vec::new();
    };
    let conditions = |module: &Node| {
        module
            .child(0)
            .children
            .iter()
            .filter(|mark| mark.is_call_to("cfg") && !mark.child(1).is(Kind::Name, "test"))
            .count()
    };
    let modules =
        old.root.children.iter().filter(|it| {
            it.kind == Kind::Define && it.child(1).is(Kind::Class, "mod") && it.child(1).child(1).is_empty()
        });
    let dropped = |module: &Node| {
        let now = new.root.children.iter().find(|it| it.text == module.text && it.child(1).is(Kind::Class, "mod"));
        let is_gated = now.is_some_and(|now| {
            conditions(now) > conditions(module)
                && !now.names().any(|it| it.starts_with("target") || matches!(it, "unix" | "windows" | "loom"))
                && now.child(0).literals().all(|it| !it.text.starts_with("target"))
        });
        let Target::File(path) = (now.is_none() || is_gated)
            .then(|| sources.resolve(Side::Old, &old, &format!("self::{}", module.text)))
            .flatten()?
        else {
            return None;
        };
        let tests =
            sources.facts(Side::New, &path).filter(|it| path != old.path && it.is_test_file && !it.tests.is_empty())?;
        if now.is_none()
            && is_declared(context, Side::New, &path)
            && !new.source.contains(&format!("mod {};", module.text))
        {
            return None;
        }
        let message = format!("the module `{}` is no longer built, so the tests in {path} do not run", module.text);
        let mut suspicion = Rule::TestUncollected
            .suspicion(&file.path, message)
            .symbol(&*module.text)
            .before(old.excerpt(&module.span));
        suspicion.tests = context.comparison.tests_in(Side::Old, &tests.path);
        Some(match now {
            Some(now) => suspicion.line(new.line_of(now.span.start)).after(new.excerpt(&now.span)),
            None => suspicion,
        })
    };
    modules.filter_map(dropped).collect()
}
