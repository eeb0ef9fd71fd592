use super::*;
use crate::facts::form::parse_form;

#[test]
fn every_built_in_vocabulary_parses_with_all_its_forms() {
    let all: Vec<_> = Language::ALL.iter().flat_map(|it| it.conventions().vocabularies()).collect();
    for text in &all {
        let it: Framework = toml::from_str(text).unwrap();
        for (name, form) in [it.calls, it.matchers, it.properties, it.predicates, it.marks, it.idioms].iter().flatten()
        {
            assert_eq!(parse_form(form).err(), None, "{name}");
        }
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/vocabulary")).unwrap();
    assert_eq!(files.count(), all.len());
}

fn has(vocabulary: &Vocabulary, name: &str) -> bool {
    let Vocabulary { calls, matchers, properties, predicates, marks, idioms, .. } = vocabulary;
    let Vocabulary { tests, suites, before, after, .. } = vocabulary;
    match name.split_once('(') {
        Some((_, option)) => vocabulary.is_option(option.trim_end_matches(')')),
        None => {
            [calls, matchers, properties, predicates, marks, idioms].iter().any(|table| table.0.contains_key(name))
                || [tests, suites, before, after]
                    .into_iter()
                    .chain(vocabulary.words.values())
                    .any(|it| it.contains(name))
                || vocabulary.is_option(name)
        }
    }
}

/// `bench/frameworks/names.py` writes the lists from each framework's own source.
#[test]
fn no_name_that_a_framework_declares_is_missing() {
    let (mut missing, mut names) = (Vec::new(), 0);
    for list in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frameworks")).unwrap() {
        let path = list.unwrap().path();
        let framework = path.file_stem().unwrap().to_str().unwrap();
        let language = serde_json::from_value(framework.split('.').next().unwrap().into()).unwrap();
        let vocabulary = Vocabulary::new(language, &BTreeMap::new());
        for name in std::fs::read_to_string(&path).unwrap().lines().filter(|line| !line.starts_with('#')) {
            names += 1;
            missing.extend((!has(&vocabulary, name)).then(|| format!("{framework}: {name}")));
        }
    }
    assert_eq!(missing, [""; 0]);
    assert!(names > 1_500, "{names}");
}
